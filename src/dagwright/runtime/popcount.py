"""The processor's count of set bits, which compiled loops can vectorise."""

from typing import Any

from numba.extending import intrinsic, overload


def popcount(word: int) -> int:
    """The number of set bits in a 64-bit integer."""
    return (int(word) % (1 << 64)).bit_count()


@intrinsic
def _count_bits(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


overload(popcount, jit_options={"_nrt": False})(lambda word: lambda word: _count_bits(word))
