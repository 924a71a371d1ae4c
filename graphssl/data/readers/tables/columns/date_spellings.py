"""Rewriting dates that name their month, or have no separators, in the order of ISO 8601."""

import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data.readers.tables.table import matches

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _CLOCK = r"(\d\d?)(?:st|nd|rd|th|\.)?", r"(?:(?:[ T:,]+| at )(\d\d?[:.]\d\d.*))?"
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", ""),
    (r" +\([a-z ]+\)$", ""),
    # Twitter and the `date` command put the year last.
    (rf"^{_MONTH} +{_DAY} (\d\d?:\d\d.*) (\d{{4}})$", r"\4-\1-\2 \3"),
    (rf"^{_MONTH}[ /-]+{_DAY},?[ /-]+(\d{{4}}|\d\d){_CLOCK}$", r"\3-\1-\2 \4"),
    (rf"^{_DAY}[ /-]?{_MONTH},?[ /-]?(\d{{4}}|\d\d){_CLOCK}$", r"\3-\2-\1 \4"),
    (rf"^(\d{{4}})[ /-]?{_MONTH}[ /-]?{_DAY}{_CLOCK}$", r"\1-\2-\3 \4"),
    (r"^([0-4]\d-[a-z]{3}-\d+ )", r"20\1"),
    (r"^([5-9]\d-[a-z]{3}-\d+ )", r"19\1"),
    (r"^(\d{4}-[a-z]{3}-\d+ \d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3"),
    *((rf"^(\d{{4}})-{month}-(\d+ )", rf"\1-{number:02}-\2") for number, month in enumerate(_MONTHS, 1)),
)
# Each zone has its hours east of Greenwich. The American ones are as RFC 2822 defines them.
_ZONES = {"gmt|utc?": 0, "cet": 1, "cest": 2, "edt": -4, "est|cdt": -5, "cst|mdt": -6, "mst|pdt": -7, "pst": -8}
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
COMPACT = rf"{_COMPACT}([T _]?([01]\d|2[0-3])[0-5]\d([0-5]\d)?Z?)?"


# These are the months in German, French, Spanish, Portuguese, Italian and Dutch, where English would not find them.
_OTHER_MONTHS = (
    "januar|jänner|janv|janvier|ene|enero|janeiro|gen|gennaio|januari",
    "februar|févr?|février|fevrier|febrero|fev|fevereiro|febbraio|februari",
    "mär|märz|mrz|mars|marzo|março|maart|mrt",
    "avr|avril|abr|abril|aprile",
    "mai|mayo|maio|mag|maggio|mei",
    "juni|juin|junio|junho|giu|giugno",
    "juli|juil|juillet|julio|julho|lug|luglio",
    "août|aout|ago|agosto|augustus",
    "septembre|septiembre|set|setembro|settembre",
    "okt|oktober|octobre|octubre|out|outubro|ott|ottobre",
    "novembre|noviembre|novembro",
    "dez|dezember|déc|décembre|decembre|dic|diciembre|dezembro|dicembre",
)
_RARER_SPELLINGS = (
    (r"^(\d\d?:\d\d(?::\d\d)?),? (\d+[-/.]\d+[-/.]\d+)$", r"\2 \1"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
    (r"^(\d{4})\. ?(\d\d?)\. ?(\d\d?)\.", r"\1-\2-\3"),
    (r"^(\d\d?)\. (\d\d?)\. (\d{4})", r"\1.\2.\3"),
    (r"^(\d{4}-\d\d-\d\d)[-_ T](\d\d)[-._](\d\d)[-._](\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{4}-.*)\[[\w/+-]+\]$", r"\1"),  # Java names the zone after the offset.
    (r"^(0[1-9]|1[0-2])[/-]((?:19|20)\d\d)$", r"\2-\1"),
    (r"^((?:19|20)\d\d)[/M](0[1-9]|1[0-2])$", r"\1-\2"),
    (r"^(0?[1-9]|1[0-2]) (\d\d?), (\d{4})$", r"\3-\1-\2"),  # Amazon's reviews are dated so.
    *((rf"^(?:(\d{{4}})[- ]?Q{at + 1}|Q{at + 1}[- /](\d{{4}}))$", rf"\1\2-{3 * at + 1:02}") for at in range(4)),
    *(
        (rf"(?i)^(\d\d?)(?:\.|er)?[ -](?:de )?(?:{others})\.?[ -](?:de )?(\d\d)", rf"\1 {month} \2")
        for month, others in zip(_MONTHS, _OTHER_MONTHS, strict=True)
    ),
)


def usual_spelling(texts: pa.Array) -> pa.Array:
    """Return dates such as `13. Januar 2024`, `2024年1月13日` and `2024Q1` as English would write them."""
    sample = texts[:: len(texts) // 2000 + 1]
    sample = sample.filter(matches(sample, r"[\dQ].{4,60}"))
    for pattern, replacement in _RARER_SPELLINGS if len(sample) else ():
        if pc.match_substring_regex(sample, pattern).true_count:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def year_first_from_words(texts: pa.Array) -> pa.Array:
    """Return `13Jan2024` or `Sat Jan 13 15:30:00 +0000 2024` as `2024-01-13...`, and other text as it is."""
    if (worded := matches(texts, rf".{{0,16}}{_MONTH}.{{0,12}}\d\d.{{0,60}}")).any():
        rewritten = texts.filter(worded)
        for pattern, replacement in _REWRITES:
            rewritten = pc.replace_substring_regex(rewritten, f"(?i){pattern}", replacement)
        texts = pc.replace_with_mask(texts, pa.array(worded), pc.utf8_rtrim_whitespace(rewritten))
    if matches(texts, r"\d.*:\d\d.* [a-z]{2,4}([+-]\d+)?").any():
        texts = pc.replace_substring_regex(texts, r" (?:GMT|UTC)([+-]\d{4})$", r" \1")
        for names, hours in _ZONES.items():
            texts = pc.replace_substring_regex(texts, rf"(?i)(:\d\d.*) (?:{names})$", rf"\1 {hours:+03}00")
    return texts


def with_separators(texts: pa.Array) -> pa.Array:
    """Return `20240113` and `20240113T153000` with the separators of ISO 8601."""
    texts = pc.replace_substring_regex(texts, rf"^{_COMPACT}[T _]?(\d\d)(\d\d)(\d\d)Z?$", r"\1-\2-\3 \4:\5:\6")
    texts = pc.replace_substring_regex(texts, rf"^{_COMPACT}[T _]?(\d\d)(\d\d)Z?$", r"\1-\2-\3 \4:\5")
    return pc.replace_substring_regex(texts, rf"^{_COMPACT}$", r"\1-\2-\3")
