"""Random chains of NumPy's exact functions, on small arrays of every dtype and layout.

ARR is any array so far, SAME the statement's first again, and AXIS one of that one's axes.
"""

import contextlib
import random
import warnings

import numpy as np

from property.audit import Unpredictable, audit
from property.forms import filled, forms_of
from property.parameters import laid_out
from property.program import Program, arguments

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
WORDS = {
    "DTYPE": " ; ".join(f"np.{name}" for name in DTYPES.split()),
    "INT": "0 ; 1 ; 1 ; 2 ; 3 ; -1 ; -2 ; 7 ; k ; k ; -k ; k + 1",
    "COUNT": "0 ; 1 ; 2 ; 2 ; 3 ; 5 ; k ; k",
    "NUMBER": "INT ; INT ; 0.5 ; -1.25 ; w ; True ; DTYPE(2) ; 200",
    "OTHER": "ARR ; ARR ; SAME ; SAME[::-1] ; (NUMBER)",
    "BOOL": "True ; False",
    "ORDER": "'C' ; 'F'",
    "AXES": "AXIS ; AXIS ; None ; (AXIS, AXIS)",
    "SLICE": ": ; INT: ; :INT ; INT:INT ; ::-1 ; ::2 ; INT::-2 ; INT:INT:-1 ; ::k + 1",
    "PICKS": "[0, -1] ; [[1], [0]] ; np.arange(k) ; np.argsort(SAME.ravel(), stable=True)[:3] % 2",
    "MASK": "(SAME > NUMBER) ; (SAME != OTHER)",
    "PART": "SLICE ; SLICE ; SLICE ; INT ; None ; PICKS",
    "INDEX": "PART ; PART, PART ; ..., PART ; PART, ..., PART ; PART, PART, PART ; MASK",
    "OPERATOR": "+ ; - ; * ; / ; // ; % ; & ; ^ ; << ; >>",
    "BINARY": """add ; subtract ; multiply ; maximum ; minimum ; fmax ; fmin ; floor_divide ; fmod
remainder ; logical_and ; logical_xor ; bitwise_or ; less ; not_equal ; gcd ; heaviside""",
    "UNARY": """negative ; absolute ; sign ; square ; floor ; ceil ; rint ; trunc ; fix ; invert
isfinite ; logical_not ; bitwise_count ; reciprocal ; sqrt ; nan_to_num ; isneginf ; real ; imag""",
    "FOLD": "maximum ; minimum ; fmax ; logical_or ; bitwise_xor ; bitwise_and",
    "REDUCTION": "sum ; max ; min ; any ; all ; nansum ; nanmax ; count_nonzero ; ptp ; median",
    "SEARCH": "argmax ; argmin ; nanargmax ; nanargmin",
    "MODE": "'edge' ; 'wrap' ; 'reflect' ; 'symmetric' ; 'maximum' ; 'constant'",
    "VALUE": """
SAME[INDEX] ; SAME[INDEX] ; SAME[INDEX] ; SAME[INDEX] ; SAME OPERATOR OTHER ; OTHER OPERATOR SAME
SAME OPERATOR OTHER ; np.BINARY(SAME, OTHER) ; np.BINARY(OTHER, SAME) ; np.UNARY(SAME)
np.UNARY(SAME) ; np.BINARY(SAME, OTHER, dtype=DTYPE) ; SAME.astype(DTYPE) ; SAME ** 2
np.divmod(SAME, OTHER)[BOOL] ; np.modf(SAME)[BOOL] ; np.frexp(SAME)[BOOL] ; np.ldexp(SAME, INT)
np.where(MASK, OTHER, OTHER) ; np.clip(SAME, OTHER, OTHER) ; np.round(SAME, INT)
np.select([MASK, MASK], [SAME, ARR], INT) ; np.isclose(SAME, OTHER) ; np.isin(SAME, ARR)
np.REDUCTION(SAME, axis=AXES, keepdims=BOOL) ; np.REDUCTION(SAME, axis=AXES)
np.SEARCH(SAME, axis=AXIS, keepdims=BOOL) ; np.max(SAME, AXES, where=MASK, initial=INT)
np.sum(SAME, AXES, where=MASK) ; np.sum(SAME, AXIS, DTYPE) ; np.cumsum(SAME, AXIS)
np.FOLD.reduce(SAME, AXES) ; np.FOLD.accumulate(SAME, AXIS) ; np.BINARY.outer(SAME, ARR)
SAME.reshape(-1) ; SAME.reshape(COUNT, -1, order=ORDER) ; SAME.reshape(SAME.shape[::-1]) ; SAME.T
SAME.ravel(ORDER) ; a.ravel('K') ; SAME.flatten(ORDER) ; SAME.copy(ORDER) ; SAME.flat[SLICE]
np.swapaxes(SAME, AXIS, AXIS) ; np.moveaxis(SAME, AXIS, AXIS) ; np.expand_dims(SAME, AXIS)
np.squeeze(SAME) ; np.atleast_3d(SAME) ; np.flip(SAME, AXES) ; np.rot90(SAME, INT)
np.broadcast_to(SAME, (COUNT, *SAME.shape)) ; np.diagonal(SAME, INT, AXIS, AXIS)
np.ascontiguousarray(SAME) ; np.asfortranarray(SAME) ; np.asarray(SAME, DTYPE) ; np.diag(SAME, INT)
np.lib.stride_tricks.sliding_window_view(SAME, COUNT, AXIS) ; np.full_like(SAME, NUMBER)
np.concatenate((SAME, ARR, SAME), AXIS) ; np.stack([SAME, ARR], AXIS) ; np.append(SAME, OTHER)
np.hstack((SAME, ARR)) ; np.vstack((SAME, ARR)) ; np.dstack((SAME, ARR)) ; np.r_[SAME, NUMBER]
np.column_stack((SAME, ARR)) ; np.block([[SAME, ARR], [ARR, SAME]]) ; np.array([SAME, ARR])
np.insert(SAME, INT, OTHER, AXIS) ; np.delete(SAME, INT, AXIS) ; np.delete(SAME, PICKS, AXIS)
np.delete(SAME, np.s_[SLICE], AXIS) ; np.array_split(SAME, 3, AXIS)[-2] ; np.tile(SAME, (2, COUNT))
np.split(SAME, [INT, INT], AXIS)[1] ; np.roll(SAME, INT, AXES) ; np.fft.fftshift(SAME, AXES)
np.pad(SAME, (COUNT, COUNT), MODE) ; np.pad(SAME, COUNT, constant_values=(NUMBER, NUMBER))
np.repeat(SAME, COUNT, AXIS) ; np.repeat(SAME, np.arange(SAME.shape[0]) % 3, 0)
np.resize(SAME, (COUNT, 3)) ; np.take(SAME, PICKS, AXIS) ; np.take(SAME, [9, -7], mode='wrap')
np.take_along_axis(SAME, np.argsort(SAME, AXIS, stable=True), AXIS) ; np.tril(SAME, INT)
np.triu(SAME, INT) ; np.diff(SAME, COUNT, AXIS) ; np.diff(SAME, axis=AXIS, prepend=NUMBER)
np.sort(SAME, AXIS) ; np.searchsorted(np.sort(SAME, None), OTHER, 'right') ; np.argwhere(SAME)
np.digitize(SAME, [-1, 0.5, 2], BOOL) ; np.flatnonzero(SAME) ; np.nonzero(MASK)[-1]
np.unique(SAME) ; np.unique(SAME, True, True, True)[COUNT] ; np.bincount(SAME.ravel() % 5, None, k)
np.histogram(SAME, COUNT, (-2, 6))[0] ; SAME @ ARR ; np.dot(SAME, OTHER) ; np.inner(SAME, ARR)
np.outer(SAME, ARR) ; np.kron(SAME, ARR) ; np.tensordot(SAME, ARR, (AXIS, 0)) ; np.trace(SAME, INT)
np.einsum('...i,...i', SAME, ARR) ; np.einsum('ii...->...i', SAME) ; np.convolve(SAME, ARR, 'same')
np.arange(INT, SAME.size, INT) ; np.eye(len(SAME), COUNT, INT, DTYPE) ; np.meshgrid(SAME, ARR)[BOOL]
np.vecdot(SAME, ARR) ; np.correlate(SAME, ARR, 'full') ; np.cross(SAME[..., :3], ARR[..., :3])
np.nancumsum(SAME, AXIS) ; np.prod(SAME.astype(np.int8), AXES) ; np.lcm(SAME, OTHER)
np.nextafter(SAME, OTHER) ; np.spacing(SAME) ; np.polyval([INT, NUMBER, 1], SAME)
np.nanmedian(SAME, AXES) ; np.array_equal(SAME, OTHER) ; (SAME // 2).item(INT)
(SAME // 2).tolist() ; np.subtract.reduce(SAME.astype(np.float32), AXIS)
np.broadcast_arrays(SAME, OTHER)[BOOL] ; np.linspace(INT, NUMBER, COUNT, BOOL)
np.unravel_index(np.argmax(SAME), SAME.shape)[-1] ; SAME[np.ix_([0, -1], np.arange(k))]
SAME[np.triu_indices(len(SAME), INT)] ; np.c_[SAME, ARR]
np.array(SAME, DTYPE, ndmin=COUNT) ; np.take(SAME, PICKS, AXIS, mode='clip')
np.interp(SAME, [-2, 0, 2], [1, NUMBER, 4]) ; np.histogram(SAME, [-3, 0, 1, 8])[0]
np.indices(SAME.shape) ; np.pad(SAME, k, 'median') ; SAME.flat[PICKS]
np.gradient(SAME, axis=AXIS) ; np.linalg.norm(SAME, np.inf, AXIS) ; np.mgrid[INT:INT, :COUNT]
""",
    "UPDATE": """
SAME[INDEX] = OTHER ; SAME[INDEX] = NUMBER ; SAME[INDEX] OPERATOR= OTHER ; SAME OPERATOR= OTHER
SAME[INDEX] = SAME[INDEX] ; SAME[MASK] OPERATOR= NUMBER ; np.BINARY(SAME, OTHER, out=ARR)
np.UNARY(ARR, out=SAME, where=MASK) ; np.FOLD.at(SAME, PICKS, OTHER) ; SAME.sort(AXIS)
np.copyto(SAME, +OTHER, where=MASK) ; np.fill_diagonal(SAME, NUMBER) ; SAME.flat[SLICE] = NUMBER
np.max(SAME, 0, out=SAME[-1]) ; np.clip(SAME, INT, OTHER, out=SAME) ; SAME.fill(NUMBER)
np.put_along_axis(SAME, np.argmax(SAME, -1, keepdims=True), NUMBER, -1) ; SAME.flat[SLICE] = ARR
np.subtract.at(SAME, PICKS, INT) ; np.cumsum(SAME, AXIS, out=SAME) ; SAME.flat[PICKS] OPERATOR= INT
""",
}
FORMS = {word: forms_of(table) for word, table in WORDS.items()}
MOST_ELEMENTS = 400


def _calls(rng):
    extents = [(*rng.sample(range(2, 8), 2), rng.choice([0, 1, 1, 3])) for _ in range(2)]
    values = rng.choice(["quarters"] * 4 + ["any", "gaps"])
    shape = rng.choices(extents, k=rng.randint(1, 3))
    columns = []
    for seed, own in enumerate([shape, shape[rng.randrange(len(shape)) :]]):
        make, dtype = laid_out(rng, len(own)), rng.choice(DTYPES.split())
        dense = f"array({seed}, {{}}, {dtype!r}, {values!r})".format
        columns.append([make(sizes, dense) for sizes in zip(*own, strict=True)])
    return tuple(f"({a}, {b}, {rng.randint(0, 3)}, 2.5)" for a, b in zip(*columns, strict=True))


def _is_usable(value):
    return isinstance(value, np.ndarray) and 0 < value.ndim < 5 and value.size <= MOST_ELEMENTS


class Writer:
    """Keeps a statement if it runs in the first two calls. The third may raise."""

    def __init__(self, rng):
        self.rng = rng
        self.calls = _calls(rng)
        self.scopes = [dict(zip("abkw", arguments(call), strict=True)) for call in self.calls[:2]]
        self.arrays = ["a", "b"]
        self.results = []
        self.lines = []

    def add(self, form):
        same = self.rng.choice(self.arrays + self.arrays[-1:] * 2)
        rank = self.scopes[0][same].ndim
        own = {"SAME": [same], "ARR": self.arrays, "AXIS": list(map(str, range(-rank, rank)))}
        line = filled(form, lambda word: self.rng.choice(own.get(word) or FORMS[word]))
        try:
            code = compile(line, "<statement>", "exec")
            with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
                for scope in self.scopes:
                    exec(code, {"np": np}, scope)
        except Exception:
            return False
        self.lines.append(line)
        return True

    def define(self):
        name = f"t{len(self.lines)}"
        if not self.add(f"{name} = VALUE"):
            return False
        self.results.append(name)
        values = [scope[name] for scope in self.scopes]
        if all(_is_usable(each) for each in values):
            self.arrays.append(name)
        return True

    def program(self):
        count = self.rng.randint(1, 4)
        while len(self.lines) < count:
            self.define() if self.rng.random() < 0.7 else self.add("UPDATE")
        kept = [name for name in self.results[:-1] if self.rng.random() < 0.4] + self.results[-1:]
        lines = ["def f(a, b, k, w):", *self.lines, f"return ({', '.join([*kept, 'k'])},), ()\n"]
        return Program("\n    ".join(lines), self.calls)


def function_program(seed):
    rng = random.Random(seed)
    while True:
        with contextlib.suppress(Unpredictable):
            audit(program := Writer(rng).program())
            return program
