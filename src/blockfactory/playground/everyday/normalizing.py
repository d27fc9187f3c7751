"""Drops the words that ask for nothing, and leaves one way to say each amount, place and relation."""

import re
from collections.abc import Sequence
from functools import cache

from blockfactory.playground.names import COLOR

_START, _END = r"(?:^|(?<=, )|(?<=\band )|(?<=\bthen ))", r"(?= ,| and\b| then\b|$)"
_SIDE = "(?:left|right|front|back|middle)"
_UNIT = "(?:cm|mm|meters|inches|degrees)"

_CHATTER = (
    "(?:pretty )?please|pls|plz|kindly|thanks(?: a lot| so much| very much)?|thank you"
    "(?: so much| very much)?|thx|ty"
    "|cheers|for me|for us|if you (?:can|could|would|will|do not mind)|if possible|if that is ok|real quick"
    "|when you (?:can|are ready|get a chance)|just|simply|carefully|gently|neatly|nicely|directly|immediately"
    "|exactly|precisely|roughly|approximately|actually|maybe|perhaps|instead(?! of)|this time|for now"
    "|right now"
    "|somewhere|anywhere|one (?:by one|(?:block )?at a time)|(?:hey|hi|hello)(?: there)?(?: robot)?|okay"
    "|ok|alright"
    "|oops|whoops|hmm|um|uh"
    "|sorry|lol|buddy|mate|(?<!the )robot|first of all|when you are done|nice and"
)
_OPENERS = (
    "(?:no|nope|nah|wait|right|all right|yes|yeah|yep|good|great|nice|cool|perfect|awesome|excellent"
    "|lovely|well"
    "|good job|nice job|well done|my bad|never mind|on second thoughts?|i changed my mind|that is "
    "(?:wrong|not right"
    "|not what i (?:wanted|meant)|good|great)|wrong [a-z]+)(?= ,)"
    "|(?:no|nope) (?=(?:wait|no|i|the|put|move|undo|take)\\b)|wait|great|cool|nice|perfect|oh|ah|so(?! that)"
    "|yo|first|also"
    "|never mind(?= .)|i changed my mind|(?:can|could|would|will) (?:you|u|we)"
    "(?: possibly| mind| be able to)?"
    "|(?:do you think )?you (?:can|could|should)|do you mind|why do not (?:you|we)|(?:how|what) about"
    "(?: you| we)?(?= [a-z]+ing)"
    "|how about (?:you|we)|i (?:want|need|would like|would love) you to|i (?:meant|said)"
    "|is it possible to|(?:i was wondering|see) if you (?:can|could)"
    "|go ahead and|go on and|go and|try (?:to|and)|try|lets|let us|time to|help me|(?:start|begin) by"
    "|you need to"
)
_CLOSERS = "(?:would|will|could|can) you|now|for a (?:sec|second|moment)"
_NUMBERS = dict(
    zip(
        "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"  # noqa: SIM905
        " sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety".split(),
        (*range(2, 20), *range(20, 100, 10)),
        strict=True,
    )
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_ONES = "one|two|three|four|five|six|seven|eight|nine"

# Each pattern is of whole words. They apply in turn, so a later one sees what the earlier ones made.
_WORDS = {
    "centre|center": "middle",
    "colour": "color",
    "centimet(?:er|re)s?|centimeters?|centimetres?|cms": "cm",
    "millimeters?|millimetres?": "mm",
    "meter|metres?|(?<=\\d )m": "meters",
    "inch": "inches",
    "degree|degs?": "degrees",
    "(?:anti|counter) ?clock ?wise|anticlockwise|ccw": "counterclockwise",
    "clock wise|cw": "clockwise",
    "towards": "toward",
    "forwards|ahead(?! and)": "forward",
    "backwards|rearward": "backward",
    "leftwards?": "toward the left",
    "rightwards?": "toward the right",
    "upwards?": "up",
    "downwards?": "down",
    "rear": "back",
    "farther": "further",
    "violet": "purple",
    "swop|change(?= places| positions| spots)": "swap",
    "wanna": "want to",
    "(?:letter|alphabet|toy|wooden) (blocks|cubes)": r"\1",
    "my (left|right)": r"the \1",
    "(?:the )?dead middle": "the middle",
    "front and middle": "at the front middle",
    "the the": "the",
    "em": "them",
    "scratch that|ctrl z": "undo",
    "same thing": "same",
    "in order to": "to",
    "^(?:and then|and|then)": "now",
    "^(?:can|could)(?= .* go)": "",
    "board|workspace|desk|tabletop|table top|ground|floor|surface": "table",
    f"(?<=\\w )n(?= {COLOR})": "and",
    f"({COLOR}) colou?red": r"\1",
    "(left|right) most": r"\1most",
    "(left|right) ?hand": r"\1",
    "(?:and )?(?:after that|afterwards?|followed by|finally|lastly|next(?! to| block| one)"
    "|once that is done)": "then",
    "and also|plus|as well as": "and",
    "as well|also": "too",
    "(?:once|1|one) more(?: time)?(?= ,|$)|a second time": "again",
    "(?:the|that|my|your) (?:last|previous) (?:move|step|request|action|command|instruction|change|thing)"
    "(?: you did)?|last (?:move|step)|(?:the|that) move|what you did": "that",
    f"both(?= (?:the )?(?:{COLOR}|(?:{COLOR} )?[a-z]+[^s ]) and)|should(?! go| be)": "",
    "the (top|bottom|middle|left|right) and (?:the )?(top|bottom|middle|left|right) "
    "(?:blocks?|cubes?|ones?)": r"the \1 one and the \2 one",
}
_AMOUNTS = {
    "(?:a|1|one) hundred (?:and )?80|one 80": "180",
    "(?:a|1|one) hundred (?:and )?(\\d\\d)": r"1\1",
    f"(?:one|an?)(?= {_UNIT})": "1",
    "a couple(?: of)?|a pair of": "2",
    "(?:about|another)(?= \\d)|around(?= \\d+ cm)": "",
    "(?<=\\d )in(?= (?:left|right|forward|backward|back|to|toward)\\b|$)": "inches",
    "(?:an? |one )?quarter(?: of an?)?(?: turn| rotation| circle)?|a right angle": "90 degrees",
    "(?:an? |one )?half(?: of)?(?: an?)? (?:turn|rotation|circle)|half ?way"
    "(?: a?round|(?= clockwise| counterclockwise|$))|a 180": "180 degrees",
    "(?:an? |one )?eighth(?: of an?)? turn": "45 degrees",
    "an? (\\d+) degrees(?: turn| rotation| spin)?": r"\1 degrees",
    "one(?= (?:big |tall |long |single |straight )?(?:tower|stack|pile|row|line|circle))": "a",
    "degrees degrees": "degrees",
    "a few (?:cm|inches)|a (?:short|small) (?:distance|way|amount)|(?:a )?(?:little |tiny |wee )?bit|a "
    "(?:little|tad|touch|smidge|hair)(?! tower| stack| pyramid| circle| row)|slightly": "slightly",
    "(\\d+)(?: blocks?| cubes?)? (?:high|tall|levels?|layers?|story|stories|storeys?)"
    "(?: high| tall)?": r"\1 blocks",
    "(\\d+) (?:block|cube)(?= tower| stack| pyramid| row| line| circle)": r"\1 blocks",
    "(?:of )?height (?:of )?(\\d+)": r"of \1",
}
_RELATIONS = {
    "(?<!the )(?<!to )(?<!its )(?<!'s )(?:right|straight)(?= next to| beside| behind| in | on | onto"
    "| into)": "",
    "(at|to) the top of the table": r"\1 the back side",
    "(at|to) the bottom of the table": r"\1 the front side",
    "up front": "at the front",
    "off (?:of )?the top(?: of)?|from the top of|off of|off from|down from|down off": "off",
    "out from|from inside(?: of)?|outta|from out of": "out of",
    f"(?:on|onto|to|at) (?:the )?top of|on top(?= (?:the )?{COLOR}(?: block| cube| one)?$)|onto|on to"
    "|atop|upon|above(?! the table)": "on",
    "into|in to|inside(?: of)?": "in",
    "underneath|beneath|below": "under",
    "beside|besides|at the side of|alongside|adjacent to|close to(?! me)|closer to"
    f"(?! me| the {_SIDE}| the robot| the camera)|near(?: to)?"
    f"(?! me| the {_SIDE}| left| right)": "next to",
    "next to (?:each other|one another)|side by side|close together": "together",
    "on (?:each other|one another)|one on (?:the other|another)": "stacked",
    "(?:toward|closer to|nearer to|nearer|close to|near|to|facing|faces|face) "
    "(?:me|us|the camera|the viewer)": "forward",
    "(?:further )?away from (?:me|us|the camera)|(?:toward|closer to) the (?:robot|arm)": "backward",
    "away from the (?:robot|arm)": "forward",
    "(?:top|upper) (left|right)(?! block| one)|far (left|right)(?= corner)": r"back \1\2",
    "(?:bottom|lower|near) (left|right)(?! block| one)": r"front \1",
    "(?<=the )(left|right) (front|back)": r"\2 \1",
    "the far (?:side|end|edge)": "the back side",
    "the near (?:side|end|edge)": "the front side",
    f"(?:far|very) ({_SIDE})": r"\1 side",
    f"({_SIDE})(?: side)? (?:edge|end|part|area|corner|half|zone|section|side)": r"\1 side",
    f"({_SIDE})(?: side)? of the table": r"\1 side",
    "the middle of the (left|right) side": r"the middle \1 side",
    "the middle of the (front|back) side": r"the \1 middle side",
    "(blocks|cubes) in it": r"\1",
    "with 2(?: blocks)? (?:on|at) the bottom(?: and| ,)+ (?:one|1)(?: block)? on top": "of 3 blocks",
    "upside down|(?:the )?(?:wrong|other) way up|so (?:the|its) bottom (?:is )?"
    "(?:(?:faces|facing) up|up|on top)|bottom side up|on its head": "inverted",
    "(?:on|to) (?:its|it is|their|one|a|the) sides?|sideways": "sideways",
    "(?:except|apart from|other than)(?: for)?|but not|(?:(?<=blocks )|(?<=cubes )|(?<=block )|"
    "(?<=everything )|(?<=all ))but": "except",
    "without (?:lift|grasping|grab|pick) it(?: up)?": "unlifted",
    "^unlifted (?:, )?([a-z]+)": r"\1 unlifted",
    "so that|such that": "so",
    "(?:so|until) (?:it (?:is|sits|ends up|lies|rests)|they are)": "",
    "(?:find|look for) (?:the|a|which) (?:block|cube|one) (?:with|that has|has)": "find",
    "which is|that are|that sits|that is sitting|sitting": "that is",
}
_WISHES = {
    "(?:i (?:want|need|would like|would love) to|can i|could i|let me) see": "show",
    "i (?:want|need|would like|would love) to": "",
    "i (?:want|need|would like|would love)|(?:can|could) i (?:have|get)|make sure(?: that)?|make it so"
    "(?: that)?": "have",
    "(?:should|must|needs? to|has to|can) (?:go|be)|goes|belongs?|to (?:be|go)|ends up": "put",
}
_VERBS = """
    arrange bring build drop empty flip form grab invert knock lay lift line make move nudge pick pile
    place push put remove rotate set shift slide spell spin stack swap switch take tip turn undo unstack
    use write
"""
# "Would you mind moving it" and "I want it moved" ask for the same as "move it".
_INFLECTED = {
    stem + ending: verb
    for verb in _VERBS.split()
    for stem in (verb.removesuffix("e"), verb + verb[-1])
    for ending in ("ing", "ed")
} | {"taken": "take", "built": "build", "made": "make", "spelt": "spell", "written": "write"}

PATTERNS = (
    *(_CHATTER, _OPENERS, _CLOSERS, *_NUMBERS, *_INFLECTED),
    *(each for table in (_WORDS, _AMOUNTS, _RELATIONS, _WISHES) for pair in table.items() for each in pair),
)


def without_chatter(words: Sequence[str]) -> str:
    """The `words_of` a sentence as text, without "hey, could you" and the like."""
    text = _replaced(" ".join(words), {_CHATTER: ""})
    while text != (text := _replaced(text, {f"{_START}(?:{_OPENERS})": "", f"(?:{_CLOSERS}){_END}": ""})):
        pass
    return text


def normalized(words: Sequence[str]) -> str:
    """The text that the later stages read. It takes the `words_of` a sentence."""
    text = without_chatter(words)
    text = re.sub(rf"\b({_TENS}) ({_ONES})\b", lambda n: str(_NUMBERS[n[1]] + _NUMBERS.get(n[2], 1)), text)
    text = " ".join(str(_NUMBERS.get(word) or _INFLECTED.get(word, word)) for word in text.split())
    for table in (_WORDS, _AMOUNTS, _RELATIONS, _WISHES):
        text = _replaced(text, table)
    return text


def _replaced(text: str, table: dict[str, str]) -> str:
    for pattern, replacement in table.items():
        text = " ".join(_whole_words(pattern).sub(replacement, text).split())
    return re.sub(r"^(?:, )+|(?: ,)+$|(?<=,)(?: ,)+", "", text)


@cache
def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'.])(?:{pattern})(?:(?<= )|(?![\w'.]))")
