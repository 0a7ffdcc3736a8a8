"""Random programs that add the wider language to general.py's: more of NumPy, and of Python.

In the tables, {x} is a view and {y} another of its shape, {e} an expression that broadcasts to it,
{axis} one of its axes, {v} and {m} views of rank 1 and 2, {picks} indices into {x}'s first axis,
{s} a scalar, {c} a condition, and {t} and {u} new names.
"""

from property.audit import raised_values
from property.forms import forms_of
from property.general import Writer
from property.views import Array

MORE_DTYPES = ["int16", "uint16", "uint32", "uint64", "float16"]

ARRAYS = """
{x}.reshape(-1) ; {x}.ravel() ; {x}.flatten() ; {x}.reshape({x}.shape[::-1]) ; {x}.reshape(1, -1)
np.swapaxes({x}, 0, {axis}) ; np.moveaxis({x}, {axis}, 0) ; np.expand_dims({x}, {axis})
np.flip({x}, {axis}) ; np.roll({x}, k, {axis}) ; np.roll({x}, -1, {axis}) - {x} ; np.roll({x}, 2)
np.pad({x}, 1) ; np.pad({x}, (2, 1), mode='edge') ; np.pad({x}, 1, mode='wrap')
np.stack(({x}, {y}), {axis}) ; np.concatenate(({x}, {y}), {axis}) ; np.vstack([{x}, {y}])
np.hstack(({x}, {y})) ; np.repeat({x}, 2, {axis}) ; np.tile({x}, 2) ; np.append({v}, {s})
np.broadcast_to({e}, {x}.shape) + 0 ; np.tril({m}) ; np.triu({m}, k) ; np.diagonal({m}) * 2
np.lib.stride_tricks.sliding_window_view({v}, 3).sum(axis=1) ; np.diff({x}, axis={axis})
np.take({x}, {picks}, axis=0) ; {x}[{picks}] ; {x}[[0, -1, 0]] ; {x}[..., None, ::2]
{x}[{x} > {e}] ; {x}[{y} < 0] * 2 ; np.nonzero({x} > 0)[0] ; np.where({v} > 0)[0]
np.cumsum({x}, {axis}) ; {x}.cumsum() ; np.maximum.accumulate({x}, {axis}) ; np.sort({x}, {axis})
np.argsort({x}, {axis}, kind='stable') ; np.searchsorted(np.sort({v}), {x})
np.argmax({x}, {axis}, keepdims=True) ; ({x} > {e}).any({axis}, keepdims=True)
np.count_nonzero({x}, axis={axis}, keepdims=True) ; np.nansum({x}, {axis}, keepdims=True)
np.bincount(np.abs({picks}), minlength=3) ; np.outer({v}, {v}) ; np.subtract.outer({v}, {v})
np.einsum('ij,kj->ik', {m}, {m}) ; np.einsum('ij->j', {m}) ; np.dot({m}.T, {m})
np.tensordot({m}, {m}, (0, 0)) ; np.convolve({v}, np.array([1.0, -2.0, 0.5]))
np.arange({x}.shape[0]) * w ; np.eye({x}.shape[0], k=1) ; np.indices({x}.shape)[0] + {x}
np.select([{x} > 1, {y} < 0], [{x}, {y}], 7) ; np.isnan({x})|np.isinf({y}) ; np.rint({x})
np.fmod({x}, 3) ; np.fmax({x}, {y}) ; np.logical_xor({x}, {e}) ; np.array([{s}, 1, 2])
(({x} + 1j * {y}) * 2j).real ; {x} if {c} else {y} ; np.array([q * 2 for q in ({s}, 1)])
"""
SCALARS = """
{x}.argmin() ; np.count_nonzero({x} > {e}) ; ({x} != {y}).all() ; np.trace({m}) ; len({x})
{x}[{x} > 0].sum() ; np.vdot({v}, {v}) ; {x}.size ; int({s}) ; float({s}) ; round({s})
divmod({s}, 3)[1] ; max({v}) ; min(k, 2, len({x})) ; (lambda q: q * 2 + k)({s}) ; bool({s})
float({s}) if {c} else w ; int(sum(q > 0 for q in {v})) ; math.floor({s} / 2) ; 0 < k <= {s}
"""
STATEMENTS = """
{x}[{x} > {e}] = {s} ; {x}[{y} < 0] += 1 ; {t} = {y} > 0 |{x}[{t}] = {x}[{t}] * 2 + {y}[{t}]
{x}[{picks}] = {s} ; {x}[{picks}] += 1 ; np.maximum.at({x}, {picks}, 1) ; {x}.fill({s})
np.add({y}, {e}, out={x}) ; np.multiply({x}, 2, out={x}, where={y} > 0) ; np.fill_diagonal({m}, k)
{x}[...] = np.roll({x}, 1, {axis}) ; {x}[...] = np.flip({x}) ; np.cumsum({y}, {axis}, out={x})
{x}.reshape(-1)[0] = 5 ; {x}[{picks}] = {y}[0] ; assert {c} or k < 9
for {t}, {u} in enumerate({y}): |    {x}[{t}] = {u} * 2
for {t}, {u} in zip({m}, reversed({m})): |    {t}[:] = {u} - 1
for {t} in ({x}, {y}): |    {t}[...] = {t} * 2
for {t} in {v}: |    if {t} > 3: |        break |else: |    {x}[...] = 1
{t} = {x} |if {c}: |    {t} = {y} |{t}[...] = {e}
{t} = {x} |for _ in range(k): |    {t} = {t}[1:] |{t}[...] = {s}
{t} = {v} |for _ in range(k): |    {t} = {t}[{t} > 0] - 1 |{x}[...] = len({t})
{t} = 0 |for {u} in {v}: |    {t} = max({t}, {u}) |{x}[...] = {t}
{t} = [] |for {u} in {v}: |    if {u} > 0: |        {t}.append({u}) |{x}[...] = len({t})
{t} = {{'old': {x}, 'new': {y}}} |{t}['old'][...] = {t}['new'] ; if {c}: |    return ({x}, {s}), ()
"""


class WideWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed, MORE_DTYPES)

    def simple_statements(self):
        wide = [self.define_wide_array] * 12 + [self.define_wide_scalar] * 3
        return super().simple_statements() + wide + [self.wide_statement] * 8

    def filled(self, table):
        x, shape = self.view()
        by_rank = {len(view.shape): view.text for view in (self.view() for _ in range(6))}
        return self.rng.choice(forms_of(table)).format(
            x=x,
            y=self._fitted(shape, broadcast=False) or x,
            e=f"({self.operand(shape, 1)})",
            axis=self.rng.randrange(len(shape)),
            v=by_rank.get(1, x + ".ravel()"),
            m=by_rank.get(2, x + "[:, None]"),
            picks=f"(np.arange({self.rng.choice([3, 7, 40])}) * 5 % max(len({x}), 1) - 1)",
            s=f"({self.scalar(1)})",
            c=f"({self.condition()})",
            t=self.name("t"),
            u=self.name("u"),
        )

    def define_wide_array(self):
        name = self.name("t")
        if not self.add(f"{name} = {self.filled(ARRAYS)}"):
            return False
        shapes = raised_values(self.probe(f"{name}.shape"))
        known = next(shape for shape in shapes if shape is not None)
        if 0 < len(known) < 4:
            sizes = (known if shape is None else shape for shape in shapes)
            self.arrays.append(Array(name, tuple(zip(*sizes, strict=True))))
        return True

    def define_wide_scalar(self):
        name = self.name("s")
        if added := self.add(f"{name} = {self.filled(SCALARS)}"):
            self.scalars.append(name)
        return added

    def wide_statement(self):
        return self.add(*self.filled(STATEMENTS).splitlines())


def wide_program(seed):
    return WideWriter(seed).write()
