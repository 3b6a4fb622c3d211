"""Free text: its n-grams, and what is embedded."""

import sys
import tracemalloc

import numpy as np
import pytest

import onebit
from onebit.encoding.contexts import prose_of
from onebit.encoding.encoder import Encoder
from onebit.encoding.names import gram_names, is_gram, spaced, split
from onebit.encoding.vocabulary import Vocabulary


def grams(context):
    return {split(name)[1] for name in Encoder(Vocabulary()).read(context, learn=True).named if is_gram(name)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pay, PAY!", {"<pa", "pay", "ay>"}),
        ("a_b 404 x17", {"<a>", "<b>"}),
        ("CAFE\u0301", {"<ca", "caf", "afé", "fé>"}),
        ("请退款", {"请", "退", "款", "请退", "退款"}),
        ("คืนเงิน", {"<คื", "คืน", "ืนเ", "นเง", "เงิ", "งิน", "ิน>"}),
    ],
)
def test_the_n_grams_of_a_text(text, expected):
    assert grams(text) == expected


@pytest.mark.parametrize(
    ("context", "prose"),
    [
        ({"plan": "pro", "city": "New York", "due": "31 Jan 2024", "seats": 3}, ""),
        ({"Subject": "refund", "plan": "pro"}, "refund"),
        ({"x": "where is my card"}, "where is my card"),
        ({"mail": {"body": "it is not here yet", "title": "card"}}, "card\nit is not here yet"),
        ({"turns": ["hi", "my card is lost"]}, "my card is lost"),
        ({"x": "请退款"}, "请退款"),
    ],
)
def test_categories_and_dates_are_not_prose(context, prose):
    assert prose_of(context) == prose
    assert grams(context) == {split(name)[1] for name in gram_names(prose)}


@pytest.mark.parametrize(
    "name", ["card_arrival", "CardArrival", "cardArrival", "card-arrival", "CARD ARRIVAL"]
)
def test_names_are_split_as_people_write_them(name):
    assert spaced(name).lower() == "card arrival"


@pytest.mark.parametrize(
    ("examples", "questions"),
    [
        (["i want a refund", "the app crashes", "send an invoice"], ["refnd pls", "crashing", "invoicing"]),
        (["Rückerstattung bitte", "Anwendung abgestürzt"], ["rückerstatten", "Absturz der Anwendungen"]),
        (["我要申请退款", "应用程序崩溃了", "请寄发票给我"], ["退款什么时候到", "总是崩溃", "发票在哪"]),
        (["返金してください", "アプリが落ちます"], ["返金はいつですか", "またアプリ落ちた"]),
        (["ขอคืนเงินหน่อย", "แอปค้างตลอดเวลา"], ["อยากได้คืนเงิน", "ทำไมแอปค้าง"]),
    ],
    ids=["typos", "inflection", "chinese", "japanese", "thai"],
)
def test_one_example_each_serves_for_other_spellings(examples, questions):
    agent = onebit.Classifier(range(len(examples)), seed=0)
    for answer, text in enumerate(examples):
        agent.teach(text, answer)
    assert agent.predict_many(questions) == list(range(len(examples)))


@pytest.mark.parametrize("separator", [" ", ""], ids=["words", "one-long-word"])
def test_work_and_memory_grow_linearly_with_a_text(separator):
    def cost(words):
        letters = np.random.default_rng(words).integers(97, 123, (words, 6), np.uint8)
        text, calls = separator.join(word.tobytes().decode() for word in letters), []
        sys.setprofile(lambda frame, event, argument: calls.append(None))
        tracemalloc.start()
        try:
            Encoder(Vocabulary()).row(text, lambda columns: None)
            return np.array([len(calls), tracemalloc.get_traced_memory()[1]])
        finally:
            sys.setprofile(None)
            tracemalloc.stop()

    assert (cost(4000) < 5 * cost(1000)).all()
