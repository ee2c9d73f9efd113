from turntrack_training.vocabulary import word_shares


def test_a_word_of_one_call_is_left_out():
    assert word_shares([["pay", "zebra", "zebra"], ["pay"]], 1, 10) == {"pay": 1.0}
    assert word_shares([["pay", "pay"]], 1, 10) == {}


def test_names_and_identifiers_are_left_out_but_frequent_dishes_stay():
    calls = [["please", "order", "the", "large", "one", "for", "tonight", "biryani"] for _ in range(200)]
    for call in calls[:3]:
        call += ["jennifer", "muthuraja", "ab4471", "4471"]
    assert set(word_shares(calls, 1, 100)) == set(calls[-1])


def test_spelling_drops_no_word_of_another_language():
    calls = [["haluan", "varata", "huoneen"] for _ in range(200)]
    for call in calls[:3]:
        call.append("aamiainen")
    assert "aamiainen" in word_shares(calls, 1, 100)
