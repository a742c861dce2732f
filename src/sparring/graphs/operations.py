"""What a CPU graph's instructions can do. The operands are a, b and c."""

from enum import IntEnum, auto

REGISTERS = 12


class Op(IntEnum):
    PRODUCT = auto()  # c + a·b, of matrices
    COPY = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    MAX = auto()  # NaN if a is
    MIN = auto()
    ADD_PRODUCT = auto()  # a + b·c
    LERP = auto()  # a + c·(b − a)
    SQUARED_DIFFERENCE = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    WHERE = auto()  # b if a, else c
    RELU_GRADIENT = auto()  # a if b > c, else 0
    TANH_GRADIENT = auto()  # a·(1 − b²)
    SQRT = auto()
    EXP = auto()
    TANH = auto()
    LOG = auto()  # from here on, they take one number at a time
    LOG1P = auto()
    EXPM1 = auto()
    COS = auto()


class Type(IntEnum):
    UNUSED = auto()
    FLOAT = auto()
    BYTE = auto()
    LONG = auto()
    REGISTER = auto()  # a chunk of floats that a fused instruction hands to a later one
