"""What users pickled with a release still loads, and gives the same splits."""

import base64
import pickle
import zlib

import pandas as pd
import pytest

import foldmaker as fm

# From 0.2.0: `splits` of folds, of roles and of leaving a group out, BalancedKFold and BalancedShuffleSplit.
STORED = """
eJytVFtIFFEYntmLF9IuloYVahGymm0WgYWEpRXh2EpKQaBNsztn9wzOZZvLhmKhgZZ0MNK/ILq9hUSQUS+9REiWUUHUg0VJEFkUFppCbD7YmdlyJSJ6
6DzM/Jz5/m/+7/vPf9o8Z3K9jLMawUeyw5osKkIT0v0hTVEEVTT8oRiQTL7e1HQk1kdlyTSgF4ra4QjFp/CaLiIdyIo/JAqyFFEVpJpA0uq0w7UOcjbV
o2uHDeA8lMMUgjKCAEnjRSmCDPoDG8BGAKeSVH67s0cTqwoqTnevfbn12Mjz6ETazO4K7YLn60S89XNnTc2hnmfxyDsKOfVw8sbpVzeVhttZ1S/Chbev
vD5bVlirDcRPBoZd7qFq6IR2IN4mu17AWVUFN8jI3stjk2/jT4/xy6/lxfsWrxxtYN6Xd98dnXo/vOoj5bxZObQlenCwY52Z181cLNvjfuPPb41ND2aN
Wk86h/u3OJwWLVUWgkg2aEbJucIvCoyLXFdOfsGjHmP1rfK+tul3A+0fBsZ3Hdn/CawgSVN5I2En56LSQ5psKaoBjUAWJM20I4PWu9N5J81TBQXNyiAp
MUG2EMXlqJYSbfZTMh35FUs2JUHXhWYgGbyOQppqmLoVsr0kXgcJJFUVE5Be4JgOqGKDcBzqwMexnKcDcAnximZzFNkpLmk9dJ1IfHUTthUCgUD1DF3O
g2NMCHZVeRiGZYGGhG2yhbkl0dZkBQUriN2J8nEKTv8ZZXAenBnA8+14od2O/9biVMdcvtRpcs2i14fuDF7v8w3uONCfuQEeLA9nV/SXFGV833zeta16
hLK2Xc098OmbtHGZErkER4P77rc8U66HKzc/vjc1Ni9QnGC18Ip/ai7O41ic3wh4JfHWaTJKtg4XzqnMh9dgv207Lp1r+ibbRpZx2TYmjGPJAr4GCTFU
a5m/zeAfzfy/Xhr/rtpNT7KlUnVaGP4ijmEdcXT2bTCdADfx8obUgoBj6WgsTQ6AEJX8jl8m0ukBz6wUZEENIZGzJyJpQh49ahk6vXY0hTdMwaRExdRo
bIXD9Go5QWuLkiW/cusT246RcylYbNGsdJNeN8likP8HXBAx6g==
"""


def test_the_splitters_of_0_2_load_and_split_as_they_did():
    splitters = pickle.loads(zlib.decompress(base64.b64decode(STORED)))
    frame = pd.DataFrame({"g": [1, 1, 2, 3]})
    found = [[valid.tolist() for _, valid in splitter.split(frame)] for splitter in splitters]
    assert found == [[[0, 1], [2, 3]], [[1]], [[0, 1], [2], [3]], [[1, 3], [0, 2]], [[1]]]
    with pytest.raises(fm.FoldError, match="order"):
        splitters[0].split(frame[::-1])
