"""The choice that `auto` makes, with a tokenizer that knows a few English words and shreds all others."""

from string import ascii_lowercase

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from sortal.encoders.language import can_read

ENGLISH = ["where is my new card", "please reset the alarm", "my payment was refused", "close this account"]
TITLES = ["Senior Nurse", "Forklift Driver", "Account Manager", "Senior Kubernetes Manager"]


@pytest.fixture(scope="module")
def tokenizer():
    words = " ".join([*ENGLISH, "senior nurse driver manager 我 的"]).split()
    pieces = dict.fromkeys(["[UNK]", *words, *ascii_lowercase, *(f"##{letter}" for letter in ascii_lowercase)])
    made = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(pieces)}, unk_token="[UNK]"))
    made.normalizer, made.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return made


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (ENGLISH, True),
        (TITLES, True),
        ([*ENGLISH, "keratitis of idiopathic aetiology"], True),
        ([f"{text} 🙂 @someone https://example.org/kzq/vvxw ref_77xq" for text in ENGLISH], True),
        (["", "12", "?!"], True),
        (ENGLISH * 20 + ["我的卡还没有到"], True),
        ([*ENGLISH, "我的卡还没有到"] * 2000, False),
        ([" ".join(ENGLISH * 5), "我的"] * 5, False),
        ([*ENGLISH, "где моя карта"], False),
        ([*ENGLISH, "la tarjeta que pedí hace dos semanas nunca llegó"], False),
        (["Krankenpfleger", "Leitende Buchhalterin", "Account Manager", "Gabelstaplerfahrer"], False),
    ],
)
def test_english_is_chosen_only_if_it_can_read_nearly_all_the_texts(tokenizer, texts, expected):
    assert can_read(tokenizer, texts) == expected
