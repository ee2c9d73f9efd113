"""The default level, on model-written calls with invented details."""

import pytest

from tests.intake.privacy.calls import assert_hides_the_braces, masked

ONE_NUMBER = [
    "it is {4000 … um … 0566 … erm … 5566 … 5556}",
    "{4000 and then 0566 okay 5566 and 5556} thanks",
    "{4000, followed by 0566, hang on, 5566, and finally 5556}",
    "{4000? 0566; 5566: 5556}",
    "{٤٠٠٠، ٠٥٦٦، ٥٥٦٦، ٥٥٥٦}",
    "<p>{4000&nbsp;0566<br/>5566&#160;5556}</p>",
    '<b>{4000</b> <span class="x1">0566</span> **5566** _5556}_',
    "{4000 [inaudible] 0566 (pause) 5566\n5556}",
    "カードは{4000ー0566ー5566ー5556}です",
    "卡号{四零零零，嗯，零五六六，然后五五六六，五五五六}，谢谢",
    "{four thousand, oh five double six, fifty five sixty six, triple five six}",
    "{40.00 0566 5566 55:56}",
    "{4000 0566 5566 5556} and 2 tickets",
    "{4000, you got that? 0566, still there? 5566 one sec 5556}",
    "passport {X1234567}",
    "4000 | A: mm-hm | {0566} | {5566} | A: go on | {5556}",
    "415 | A: 415 | {555} | A: yes | and then {0142}",
]
BY_CONTEXT = [
    "A: What is the long number on the card? | {4000} | A: uh-huh | {05} | {6} | A: Thank you. That was 2 tickets?",
    "A: Card number? | {4000} | A: and the next four? | {0566} | A: sorry, could you repeat that? | {0566}",
    "A: And the expiry date? | {09/29} | A: The three digits on the back? | it's {737}",
    "A: When does it expire? | {September 2029}",
    "A: expiry date please | {oh nine twenty nine}",
    "exp {12/27}, cvv {123}",
    "A: Can you tell me your PIN, please? | sure, {1596} | A: Your balance is 250 dollars.",
    "A: Your PIN? | {1984} | A: Your current balance is 8617 in credit.",
    "A: Your PIN? | {2000} | A: Let me check whether {2000} matches.",
    "A: Your PIN? | I think I changed it to {4471} last week",
    "A: The security code? | Where do I find it? | A: On the back of your card. | one moment | ok, {737}",
    "A: What is the code that we texted you? | {5820} | A: {5820}, thank you",
    "A: What is the code that we texted you? | {5820} | A: Thanks. Your order 4521 ships on Monday.",
    "A: I sent you a code, can you read it to me? | {58 20}",
    "A: Please enter the 6-digit code | {K7Q-2ZP} | A: so that's {K7Q-2ZP}?",
    "A: May I have your social? | {219} | A: okay | {09} | {9999}",
    "A: The last four of your SSN? | {9999}",
    "A: may i have your id number | it's {3} | {double 8} | A: okay how many people | 4",
    "A: What's the best number to reach you on? | {0161} | {496} | A: yep | {0000}",
    "A: Your National Insurance number? | {Q Q 12 34 56 C}",
    "my pin is {8241} and I need 3 new cards",
    "the code you texted me this morning was {5820}",
    "the PIN for my debit card is {8241}",
    "A: Your PIN? | {oh oh oh oh}",
    "PIN: {8241}",
    "my PIN is | {8241}",
    "the card ending in {4821}",
    "my card is {4000} | {0566}",
    "A: 请告诉我您的密码 | {1596} | A: 好的，您的余额是250元",
    "A: 验证码是多少？ | {五八二零} | A: {5820}，对吗",
    "我的验证码是{582}，我要订2个房间",
]
IN_WORDS = [
    "A: What is the password on the account? | {Tr0ub4dor&3} | A: I have {Tr0ub4dor&3}, is that right?",
    "A: Your password, please? | sure, it's {sunshine} | A: {sunshine}, thank you | A: Your account is unlocked",
    "A: Can I have your passphrase? | {purple horse battery staple}",
    "A: What's your password? | hold on | {Winter!2024}",
    "my password is {hunter2} and I can't log in",
    "I changed my password to {bluebird}, but it fails",
    "password: {p@ss w0rd}",
    "我的密码是{abc123}，谢谢",
    "send it to {GB82 WEST 1234 5698 7654 32} please",
    "{G B eight two W E S T one two three four five six nine eight seven six five four three two}",
    "iban {de89370400440532013000}",
    "{NL91-ABNA-0417-1643-01} is mistyped",
    "it's {sam.example @ mail.example.org}",
    "{sam.example\u200b@example.org}",
    "{sam . example @ example . org} thanks",
    "write to {sam(at)example(dot)org} today",
    "write to {sam [at] example [dot] org} today",
    "my email is {kim dot voorbeeld at example dot nl}",
    "it's {kim underscore v 42 at example dot co dot uk}, thanks",
    "A: Your e-mail address? | {sam example at example dot com}",
    "send it to {s a m at g mail dot com}",
    "it is {sam 42 gmailcom}",
    "我的邮箱是{sam艾特example点com}",
    "A: what is your email address | it's {s a m} | A: mhm | {b for bravo} | {4 2} | {at example dot com} | no thanks",
]
NO_SECRET = [
    "you can find it at example.com",
    "have a look at example dot com",
    "book online at example.co.uk or at www.example.com/help",
    "I bought the shoes at example.com. It was quick",
    "I was charged $12999.99, not €12.500,00",
    "the house cost 1250000 dollars, and my balance is 125431",
    "between 1500 and 2000, or 1250 and 1375",
    "twelve thousand five hundred and fifty",
    "for 2023-2024 we open 0900-1700, and on Sunday 10.30-11.30",
    "in 2019, 2020 and 2021, or nineteen ninety nine, twenty twenty",
    "open 9:00-12:30, 14:00-17:30 from 15/01/2026",
    "oh, oh, oh, oh no",
    "rooms 101, 102 and 103, open 0830-1230, 14-18",
    "A: How many people, and at what time? | 12 | at 1830 | A: That will be 240 in all",
    "250 | sorry, 300",
    "I get error code 404 and my zip code is 10001",
    "I entered my PIN 3 times and my card was charged 250",
    "A: Your PIN is verified. How many tickets? | 2",
    "A: Your PIN? | I don't remember it | A: How old are you? | 45",
    "A: Your PIN? | hold on 2 seconds",
    "my password is not working | A: Have you tried resetting your password? | Yes, twice",
    "I forgot my password | A: Happy to help | Thanks Sam",
    "A: What is the password? | I forgot it | A: No problem | cancel the order",
    "A: Would you like a receipt by email? | paper, please",
    "A: Your email? | I would rather not say",
    "这里可以玩1小时，门票是120元，看一下",
]


@pytest.mark.parametrize("call", ONE_NUMBER + BY_CONTEXT + IN_WORDS + NO_SECRET)
def test_secrets_are_hidden_and_the_rest_stays(call):
    assert_hides_the_braces(call)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("4000 0566 5566 5556", "[CARD]"),
        ("4000 0566 5566 5557", "[NUMBER]"),
        ("+33 1 99 00 12 34", "[PHONE]"),
        ("+999 1234 5678", "[NUMBER]"),
        ("02079460958", "[PHONE]"),
        ("219-09-9999", "[NUMBER]"),
        ("553311220044", "[NUMBER]"),
        ("account number 2079460958", "account number [NUMBER]"),
    ],
)
def test_a_number_is_called_a_card_or_a_phone_only_if_it_can_be_one(text, result):
    assert masked(text) == result
