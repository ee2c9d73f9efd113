import unicodedata

import pytest

from turntrack.intake.words import shown_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I'm LATE, for flight 12!", "i'm late for flight 12"),
        ("I’m LATE, for flight 12! 🙂", "i'm late for flight 12"),
        ("My card is [card].", "my card is"),
        ("我的电话是[phone]。", "我 的 电话 是"),
        ("博物馆的评分是4.5分", "博物馆 的 评分 是 4.5 分"),
        ("请推荐一家酒店，谢谢！", "请 推荐 一家 酒店 谢谢"),
        ("ホテルを予約したいです", "ホテル を 予約 した い です"),
        ("ต้องการจองโรงแรม", "ต้องการ จอง โรงแรม"),
        ("ชำระเงิน", "ชำระ เงิน"),
        ("ＷｉＦｉ密码", "wifi 密码"),
        (unicodedata.normalize("NFD", "Un Café"), "un café"),
        ("मुझे टिकट चाहिए।", "मुझे टिकट चाहिए"),
        ("half a \ud83d pair", "half a pair"),
        ("… ?", ""),
        ("Hi #NAME#, <EMAIL_ADDRESS> {{ first_name }} __email__ [ORDER_ID] XXXX ****", "hi"),
        ("@shop see https://example.com/a?b=c or www.example.com now", "see or now"),
        ("order #12 is <late>, 3 @ 5", "order 12 is late 3 5"),
    ],
)
def test_words_are_real_words_in_lower_case(text, words):
    assert shown_words(text) == words.split()
