"""Pairs of labels in which one evidently says yes and the other no."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace

from sortal.data.schema import Schema

_PAIRS = (
    "1/0 1/-1 +/- yes/no y/n true/false t/f positive/negative pos/neg on/off present/absent spam/ham "
    "relevant/irrelevant include/exclude included/excluded "
    "ja/nein ja/nee ja/nej ja/nei j/n oui/non o/n si/no sim/nao s/n tak/nie ano/ne da/ne da/nu igen/nem kylla/ei "
    "evet/hayır evet/hayir да/нет так/ні ναι/οχι نعم/لا כן/לא 是/否 はい/いいえ 예/아니요 "
    "wahr/falsch vrai/faux verdadero/falso verdadeiro/falso vero/falso waar/onwaar истина/ложь "
    "positiv/negativ positif/negatif positivo/negativo positief/negatief"
)
_NEGATION = "not|non|no|without|nicht|kein|keine|pas|niet|geen|nao|не"


def with_affirmative(schema: Schema, names: Collection[str]) -> Schema:
    """The schema, with the affirmative of an evident pair as its positive class, unless the user named one."""
    if schema.positive is not None or schema.kind.multi_label or len(names) != 2:
        return schema
    one, other = names
    return replace(schema, positive=one if _denies(other, one) else other if _denies(one, other) else None)


def _denies(no: str, yes: str) -> bool:
    no, yes = _plain(no), _plain(yes)
    subject = re.escape(re.sub("^(is|has|with) ", "", yes))
    return f"{yes}/{no}" in _plain(_PAIRS).split() or bool(re.fullmatch(rf"(is |has )?({_NEGATION}) ?{subject}", no))


def _plain(label: str) -> str:
    """The label without case, accents or joining marks, and `+1.0` as `1`."""
    letters = unicodedata.normalize("NFKD", label.casefold().replace("−", "-"))
    words = re.sub(r"_|(?<=\w)-", " ", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    return re.sub(r"^\+?(-?\d)([.,]0*)?$", r"\1", " ".join(words.split()))
