"""The types of value in R's serialisation."""

from enum import IntEnum


class Code(IntEnum):
    """R's own numbers for them, from Rinternals.h and serialize.c."""

    SYMBOL = 1
    PAIR = 2
    CLOSURE = 3
    ENVIRONMENT = 4
    PROMISE = 5
    CALL = 6
    SPECIAL = 7
    BUILTIN = 8
    STRING = 9
    LOGICAL = 10
    INTEGER = 13
    DOUBLE = 14
    COMPLEX = 15
    CHARACTER = 16
    DOTS = 17
    LIST = 19
    EXPRESSION = 20
    BYTE_CODE = 21
    POINTER = 22
    WEAK_REFERENCE = 23
    RAW = 24
    S4 = 25
    COMPACT = 238  # R calls it ALTREP.
    PAIR_WITH_ATTRIBUTES = 239
    CALL_WITH_ATTRIBUTES = 240
    SHARED_CODE = 243
    SHARED_CODE_DEFINITION = 244
    PERSISTENT = 247
    PACKAGE = 248
    NAMESPACE = 249
    MISSING_ARGUMENT = 251
    NULL = 254
    REFERENCE = 255
