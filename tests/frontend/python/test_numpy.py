"""The rows of the table against NumPy. `snippets.inputs` has the names that these lines use."""

# ruff: noqa: E501

import re
from pathlib import Path

import numpy as np
import pytest

import treadle
from snippets import check, lines_of
from treadle import _native

# These run for every kind of dtype.
ANY_DTYPE = """
m.shape, m.ndim, m.size, m.dtype, m.itemsize, m.nbytes, np.shape(t), np.ndim(v), np.size(t, 1)
m.real, m.imag, np.real(v), np.imag(v), m.conj(), v.conjugate()
m.astype(np.float32), np.astype(v, bool), m.astype(m.dtype), v[0].astype(complex)
m.item(3), m.item(1, 2), v[1].item(), v.tolist(), m.tolist()
m.fill(1); np.copyto(v, w, where=w != 0); None
np.isscalar(v[0]), np.iscomplexobj(v), np.isrealobj(v), np.result_type(v, 1.5, np.int8)
np.array(m), np.asarray(v), np.asanyarray(v), np.array([v, w]), np.array([v[0], 1]), np.array(v, ndmin=3)
np.copy(fortran), gaps.copy(), copy.copy(v), np.ascontiguousarray(gaps), np.asfortranarray(m)
np.zeros_like(m), np.ones_like(t), np.full_like(v, 3), np.empty_like(m).shape, np.full((2, 7), v)
np.diag(v), np.diag(v, 2), np.diag(v, -1), np.diag(m), np.diag(m, 3), np.diag(m, -2)
m.reshape(3, -1), m.reshape((2, 2, 6)), np.reshape(t, (4, 6)), m.reshape(8, 3, order="F")
gaps.reshape(-1), fortran.reshape(6, 4), empty.reshape(3, 0), point.reshape(1, 1), (m * m).reshape(-1)
t.ravel(), fortran.ravel("K"), np.ravel(m, "F"), gaps.flatten(), m.flat[7]
m.flat[::2] = v[:3]; m.flat[1:] = v[:0]; kept = m.flat[1:4]; m[...] = 0; kept, fortran.flat[picks]
gaps.flat[3] = v[0]; gaps.flat[::5] += v[1]; fortran.flat = v; fortran.flat[picks] = w[:2]; None
same = gaps[:, :4].reshape(gaps.shape[0], len(s)); same[1, 2] = 1; same
np.concatenate([fortran, fortran]).ravel("K"), np.sort(t, 0).ravel("K"), t.T.cumsum(1).ravel("K")
np.fft.fftshift(v, (0, -1)), np.pad(empty[:, :0], 0, "maximum"), np.argwhere(point)
t.T, t.mT, t.transpose(1, 2, 0), np.transpose(m), np.matrix_transpose(t), t.swapaxes(0, -1)
np.moveaxis(t, 0, -1), np.moveaxis(t, (0, 1), (2, 0)), np.expand_dims(m, (0, -1)), t[:1].squeeze()
np.squeeze(m[None], 0), np.atleast_1d(point), np.atleast_2d(v), np.atleast_3d(v), np.atleast_3d(m)
np.broadcast_to(v, (2, 7)), np.broadcast_to(m[:, :1], (3, 4, 5)), np.broadcast_arrays(v, v[:, None])
np.flip(t), np.flip(t, 1), np.flipud(m), np.fliplr(m), np.rot90(m), np.rot90(t, 2), np.rot90(m, -1)
np.diagonal(m, 1), t.diagonal(-1, 2, 0), np.trace(s), t.trace(1, 1, 2)
np.lib.stride_tricks.sliding_window_view(m, (2, 3)), np.lib.stride_tricks.sliding_window_view(m, 2, 1)
np.concatenate([m, s], axis=1), np.concatenate((v, picks)), np.concatenate(t), np.concatenate([m, v], None)
np.stack([v, w], -1), np.stack(t, 1), np.vstack([v, w]), np.hstack((m, s)), np.hstack([v, 1]), np.hstack(t)
np.dstack([m, m]), np.column_stack([v, w]), np.append(v, w[0]), np.append(m, m, 0), np.block([[s, m], [m, s]])
np.insert(v, 2, w[0]), np.insert(m, -1, 1, axis=1), np.delete(v, 3), np.delete(m, [0, -1], axis=1)
np.split(m, 3, 1), np.split(v, [2, 5, 9]), np.array_split(v, 3), np.vsplit(m, 2), np.hsplit(m, 2)
np.roll(v, 2), np.roll(v, -9), np.roll(m, 5), np.roll(t, (1, k), (0, 2)), np.roll(m, picks[0], 1)
np.roll(empty, 1, 0), np.fft.fftshift(m), np.fft.ifftshift(v), np.fft.fftshift(t, axes=1)
np.pad(m, 1), np.pad(m, ((0, 1), (2, 3)), constant_values=((1, 2), (3, 4))), np.pad(v, (1, 2), "edge")
np.pad(m, 7, "wrap"), np.pad(m, 7, mode="reflect"), np.pad(m, (5, 9), "symmetric"), np.pad(v[:1], 2, "reflect")
np.pad(m, (1, 2), "mean"), np.pad(t, 2, "maximum"), np.pad(v, (0, 3), "minimum")
np.repeat(m, 2), m.repeat(n, axis=0), np.repeat(v, counts), np.tile(v, 2), np.tile(m, (2, 1, 2)), np.resize(v, (3, 4))
np.take(m, picks), m.take(picks, axis=1), np.take(v, 2), np.take(v, picks * 5, mode="wrap"), v.take(picks * 5, mode="clip")
np.put_along_axis(m, np.argmax(mask, 1, keepdims=True), 1, 1); np.take_along_axis(m, np.argsort(mask, 1, stable=True), 1)
np.fill_diagonal(m, 1); np.fill_diagonal(s, v[:3]); np.tril(m), np.triu(m, 1), np.tril(t, -1), np.triu(v)
np.where(mask, m, 0), np.where(v, 1, 2.5), np.select([mask, m != 0], [m, m * m]), np.where(m)
np.clip(m, 0, 2), m.clip(None, 1), np.clip(v, w, 300), np.clip(v, -300.5, None), np.clip(v, min=1)
np.isclose(v, w, atol=2), np.allclose(v, v), np.array_equal(v, v), np.array_equal(v, v[1:]), np.nan_to_num(v)
t.sum(), t.sum(1), np.sum(t, (0, 2), keepdims=True), np.sum(m, dtype=np.complex64), empty.sum(0), point.sum()
np.sum(m, 0, where=mask, initial=1), m[mask].sum(), t[t[..., 0] != 0].sum(0), v.prod(), np.prod(m, -1)
t.max(), t.min(1), np.amax(m, 0), np.amin(m), np.max(m, 1, where=mask, initial=0), m[mask].max()
m.any(), m.all(0), np.any(t, (1, 2)), np.all(empty), np.count_nonzero(m), np.count_nonzero(m, 1)
t.argmax(), t.argmin(1), np.argmax(m, 0, keepdims=True), np.argmin(fortran), np.nanargmax(v), np.nanargmin(m, 1)
m.cumsum(), np.cumsum(t, 1), v.cumprod(), np.cumprod(s, axis=0), np.nancumsum(v), np.nancumprod(v)
t.mean(), t.mean((0, 1)), np.mean(m, 1, keepdims=True), m[mask].mean(), np.mean(m, where=mask), empty.mean(0)
t.var(), m.var(1, ddof=1), np.std(t, (0, 2)), m.std(0, keepdims=True), m[mask].std(), np.var(m, where=mask)
np.average(m), np.average(v, weights=counts), np.average(m, 1, np.arange(6.0))
np.cov(m), np.cov(m, rowvar=False), np.cov(v, w, ddof=0), np.cov(v), np.corrcoef(m), np.corrcoef(v, w)
np.diff(v), np.diff(t, 2), np.diff(m, axis=0, prepend=m[:1], append=m[0, 0])
np.convolve(v, w[:3]), np.convolve(v, w[:4], "same"), np.convolve(v[:4], w, "same"), np.convolve(v[:2], w, "valid")
np.correlate(v, w[:3]), np.correlate(v, w[:4], "same"), np.correlate(v[:4], w, "same"), np.correlate(v[:2], w, "full")
np.sort(v), np.sort(long), np.sort(t, 0), np.sort(m, None), np.argsort(long, kind="stable"), m.argsort(0, stable=True)
m.sort(); np.sort(empty, 0), np.searchsorted(np.sort(v), m), np.sort(v).searchsorted(v, "right"), np.isin(m, v)
np.unique(m), np.unique(long, True, True, True), np.unique(empty, return_counts=True), np.unique(point), np.unique(v, axis=0)
np.pad(m, (2, 5), "linear_ramp", end_values=(1, 7)), np.pad(m, (9, 14), "reflect", reflect_type="odd"), np.pad(v[:2], (7, 4), "symmetric", reflect_type="odd")
np.pad(m, 1, "mean", stat_length=(2, 9)), np.pad(v, 2, "maximum", stat_length=3), np.pad(m, 1, "empty")[1:-1, 1:-1], np.pad(v[:1], 3, "reflect", reflect_type="odd")
fortran.ravel("A"), fortran[::2].flatten("a"), m.ravel("A"), fortran.reshape(3, 8, order="A"), (fortran * fortran).ravel("A"), fortran.ravel("f")
fortran.copy("A").ravel("K"), np.array(fortran[::2], order="A").ravel("K"), fortran.astype("c16", order="A").ravel("K"), np.ones_like(fortran, order="A")
m.nonzero(), np.flatnonzero(m), np.argwhere(t)
s @ m, s @ s[0], s[0] @ m, v @ w, t @ s, t @ t.mT, s[0] @ t.mT, empty @ empty.T, empty.T @ empty
np.dot(t, s), v.dot(w), np.dot(v, 2), np.inner(t, s), np.vdot(m, gaps), np.outer(v, m), np.kron(s, v), np.matmul(s, s)
np.tensordot(t, t, ([0, 2], [0, 2])), np.tensordot(t, s, 1), np.tensordot(m, gaps), np.tensordot(v, w, 0)
np.vecdot(t, t), np.matvec(t, s[0]), np.vecmat(s[0], m)
np.einsum("ij,jk", s, m), np.einsum("ii", s), np.einsum("ii->i", s), np.einsum("...i,...i->...", t, t[:1])
np.einsum("ijk->ki", t), np.einsum("i,ij,j", s[0], m, m[0]), np.einsum("ba", m), np.einsum("i,j->ij", v, w)
np.linalg.norm(t), np.linalg.norm(m, axis=1), np.linalg.norm(v, 1), np.linalg.norm(v, np.inf), np.linalg.norm(v, 3)
np.linalg.norm(m, "fro"), np.linalg.norm(m, 1), np.linalg.norm(m, -np.inf), np.linalg.norm(t, 0, 1, True)
np.add.reduce(m), np.maximum.reduce(t, None), np.logical_xor.reduce(v), np.multiply.accumulate(s, 1), np.add.outer(v, m)
np.add.at(v, picks, w[:5]); np.maximum.at(w, picks, v[0]); np.multiply.at(m, (picks, picks), m[0, 0]); None
m[1], m[-1, 2], m[..., 1], m[None, :, None, 1:], t[1, ..., ::-2], point[()], point[...], m[5:, :k], v[n::k]
m[picks], m[:, picks], m[picks, picks], t[:, [0, 2], [1, 3]], t[[0, 1], :, [1, 3]], t[1, :, picks], m[picks[:, None], picks]
m[mask], m[mask[:, 0]], m[:, mask[0]], t[..., mask[:, 0]], m[mask[:, 0], 2], m[[]], m[np.ix_(picks, [1, 2])], (m * m)[picks]
m[mask] = 1; s[:, mask[:, 0]] = s[0, 0]; gaps[mask] = m[mask]; fortran[mask[:, 0]] = m[0]; None
m[mask] = long[0, : mask.sum()]; v[picks] = w[:5]; t[:, [0, 0], [1, 1]] = s[0, :2]; s[picks] = s[0]; None
m[mask] *= gaps[mask]; v[picks] += w[0]; s[1:] += s[:-1]; t[..., 0] = t[None, ..., 1]; point[...] = 1; None
"""

# These run for float64 alone.
FLOATS = """
np.broadcast_arrays(w, v)[0][1] = 5; None
np.c_[t, t], np.isin(point, v), empty[np.ix_(picks, picks[:0])], np.take(empty, picks, 1), np.linalg.norm(empty, np.inf, 0), np.take(empty[:, :0], picks, 0, mode="clip"), t.take([[5], [-9]], 1, mode="wrap")
np.roll(v, (1,) * 4096, 0), np.roll(m, (n, 1, k), (0, 1, 0))
np.einsum("ii->i", m[:, :4].T[:, : len(s)])[...] = 1; np.full_like(counts, x * 100), np.delete(t, np.s_[1:2], 1).ravel("K")
np.copyto(picks, counts[:5].astype(np.uint64)); np.copyto(v, m[:1, :1]); None
np.select([counts > 1], [counts], -1), np.average(t, (2, 0), t[:, 0].T ** 2)
np.digitize(v, counts[[3, 0, 2]]), np.digitize(v, np.array([-100, 100], np.int8))
picks[[0, 1]] = np.uint64(2**63 + 1); picks[picks == 0] = np.uint64(2**63); None
big = counts.astype(np.uint64) + 2**60; np.add.at(big, picks, 1); big, np.add.outer(x, np.float32(v))
np.float16([3.25, -822]) @ np.float16([253, 1])
sorted([]), sorted(range(n - 3)), sorted(q * n for q in (3, 1, 2)), max(v[:0], default=None)
functools.reduce(lambda p, q: (p, q), (1, 2), None)
m[True], m[False], v[x > 0], v[v[0] > 1e9], point[point == point], (m * 2)[n > 0]
m[True] = m[::-1]; v[False] = 1; w[x > 0] += 2; s[x < 0] = s[0]; point[point == point] = 5; a = t[True]; a[...] = 0; a
np.pad(m, (2, 3), "linear_ramp", end_values=(1, -2.5)), np.pad(v.astype(np.float32), (0, 4), "linear_ramp"), np.pad(odd, 1, "maximum")
np.pad(m, (2, 3), "reflect", reflect_type="odd"), np.pad(counts, 3, "symmetric", reflect_type="odd"), np.pad(v, 9, "reflect", reflect_type="even")
np.gcd.reduce(picks * 6), np.gcd.reduce(picks[1:2]), np.gcd.reduce(picks[:0]), np.lcm.reduce(picks[1:2]), np.lcm.reduce(counts + 1)
a = np.lcm.outer(picks - 7, counts + 2); a, np.gcd.outer(picks, 6), np.gcd.reduce(a, 1, keepdims=True), np.gcd.reduce(a, None), np.lcm.accumulate(a, 1), np.gcd.accumulate(-a)
np.clip(m, 0, 2, dtype=np.float32), picks.clip(0.5, None, dtype=float), np.clip(picks, 0, 2, dtype=np.int8), np.clip(picks, dtype=float)
a = z * 0; b = z * 0; np.fft.fft2(z, out=a); np.fft.ifftn(z, out=b); c = np.fft.irfftn(z, out=m[:3]); a, b, c
a = z * 0; np.fft.fft2(z, out=a); np.fft.irfftn(z, out=m[:3]); np.fft.rfft2(s[:3], out=z[:, :3]); a
np.cov(v, w, fweights=counts), np.cov(z, aweights=s[0] ** 2), np.cov(v, ddof=2, fweights=counts, aweights=w * w)
np.einsum(s, [0, 1], m, [1, 2]), np.einsum(s, [0, 0]), np.einsum(t, [..., 1], [1, ...]), np.einsum(m, [30, 2])
functools.partial(np.sum, axis=0)(m), functools.partial(lambda a, b, c: a - b * c, v, c=1)(w, c=x)
list(filter(lambda a: a > 0, v)), sum(filter(None, counts)), tuple(filter(None, (0, 2)))
np.arange(np.float32(v[0]), 9), np.arange(0, np.float32(0.3), np.float32(0.1)), np.arange(np.float16(0.1), x, 0.3)
a = np.asarray(v, copy=True); a[0] = 1; a, m.astype("f4", order="F").ravel("K"), m.astype(float, order="C", copy=False)
np.vstack([v, w], dtype="c16"), np.hstack([v, w], dtype="f4"), np.matmul(s, m, dtype="c16"), np.add.outer(counts, counts, dtype="f4")
np.multiply.outer(v[:4], w[:6], out=m, where=mask), np.searchsorted(v, w, sorter=np.argsort(v)), np.fft.fft(z, out=z)
np.divmod(v, w, out=(v, w)), np.modf(m, out=(m, gaps)), np.gcd(picks, 6, out=picks, where=picks > 0)
np.bool(x), np.int8(n), np.int16(x), np.int32(v), np.int64(v[0]), np.uint8(n), np.uint16(n), np.uint32(n), np.uint64(2**63)
np.float16(x), np.float32(v), np.float64(n), np.complex64(x), np.complex128(v), m.dtype.type(1), np.dtype("f4")
np.finfo(v.dtype).eps, np.iinfo(np.int32).max, np.promote_types("i1", "u1"), np.issubdtype(v.dtype, np.floating)
np.zeros(n), np.ones((n, 2), int), np.full(n, x), np.full((2, 2), True), np.empty((n, 0)), np.ndarray(n).shape
np.array([[1, 2], [3, 4.5]]), np.array(x), np.array([]), np.array([n, k], np.float32), np.array(range(n)), np.array((True, 2))
np.arange(n), np.arange(k, n), np.arange(9, k, k), np.arange(0, x, 0.25), np.arange(n, dtype="f4"), np.arange(picks[0]), np.arange(n, 0)
np.linspace(0, x, 7), np.linspace(k, n, 5, endpoint=False, retstep=True), np.linspace(v, w, 3), np.linspace(0, 9, 4, dtype=int)
np.linspace(1, 2, 1), np.linspace(1, 2, 0), np.linspace(np.float32(0), 1, 3), np.logspace(0, 2, 4)
np.eye(n), np.eye(n, 4, 1, int), np.identity(2), np.tri(n, 4, -1), np.hanning(6), np.hamming(5), np.blackman(4), np.hanning(1)
np.mgrid[0:n, 1:6:2], np.mgrid[0:1:5j], np.mgrid[0:1:0.25, k:1:3j], np.ogrid[:n, :2], np.r_[v, 1, 0:n], np.c_[v, w], m[np.s_[1:, ::2]]
np.meshgrid(v, picks), np.meshgrid(v, w, picks, indexing="ij"), np.meshgrid(v, w, sparse=True), np.indices((2, n)), np.indices((2, n), sparse=True)
np.fromfunction(lambda i, j: i * 2 + j, (n, 2)), np.triu_indices(4, 1), np.tril_indices(n, 0, 5), np.diag_indices(n)
np.unravel_index(m.argmax(), m.shape), np.unravel_index(counts, (2, 2)), np.ravel_multi_index((counts, 1), (4, 2))
np.round(m), m.round(2), np.around(m * 100, -1), np.round(picks * 7, -1), np.round(z, 1), np.fix(v), np.sinc(v), np.angle(z), np.angle(v, True)
np.isposinf(odd), np.isneginf(odd), np.nan_to_num(odd), np.isclose(odd, odd), np.isclose(odd, odd, equal_nan=True), np.clip(odd, 0, 2)
np.nansum(odd, 1), np.nanprod(odd[2]), np.nanmax(odd, 0), np.nanmin(odd), np.nanmean(odd, 0), np.nanvar(odd, 0), np.nanstd(odd, 0, ddof=1)
odd.max(0), odd.argmin(1), np.nanargmax(odd, 1), np.sort(odd), np.argsort(odd, None, stable=True), np.searchsorted(np.sort(odd[0]), odd)
np.median(v), np.median(m, 1), np.median(odd, 0), np.nanmedian(odd, 1), np.median(picks), np.median(t, (0, 2), keepdims=True), np.ptp(m, 0)
np.quantile(v, 0.3), np.percentile(m, [10, 50, 100], axis=0), np.nanquantile(v, 0.9), np.nanpercentile(odd[:, 3], 20), np.percentile(v.astype("f4"), 5)
np.gradient(v), np.gradient(m, 0.5), np.gradient(m, x, 2), np.gradient(t, axis=1, edge_order=2), np.gradient(picks)
np.unwrap(long * 3), np.unwrap(m * 3, axis=0), np.unwrap(v, 2.5, period=x), np.unwrap(odd), np.unwrap(empty, axis=0), np.unwrap(v[:1])
np.unwrap(picks * 5), np.unwrap(picks * 2, period=8), np.unwrap(picks * 2, period=n), np.unwrap([0, 2.0, 0, 6, 0], period=4)
np.unwrap(v.astype("f4") * 3), np.unwrap(picks.astype("i1"), period=4), np.unwrap(fortran * 3), np.unwrap(mask), v
np.gradient(v, np.sort(w)), np.gradient(v, np.sort(w), edge_order=2), np.trapezoid(v), np.trapezoid(v, w), np.trapezoid(m, s[0], axis=0)
np.interp(m, np.sort(v), w), np.interp(x, np.sort(v), w), np.interp(odd, [0, 1, 2], [3, 1, 2], -1, 9), np.polyval(v, m), np.polyval([1, 2], n)
np.digitize(m, np.sort(v)), np.digitize(picks, [3, 2, 0], True), np.bincount(counts), np.bincount(counts, v, 6), np.bincount(counts[:0])
np.histogram(long), np.histogram(v, n, weights=w), np.histogram(m, 4, (-1, 2), density=True), np.histogram(picks, [-1, 0, 3]), np.histogram(v[:1], 2)
np.histogram(long, "auto"), np.histogram(long, "fd", (-1, 2)), np.histogram(counts, "sqrt"), np.histogram(v[:0], "auto"), np.histogram(v[:1], "doane")
[np.histogram_bin_edges(long**3, rule) for rule in ("sturges", "rice", "scott", "doane")], np.histogram(v, "auto", (7, 8))
np.unique(odd, True, True, True), np.unique(odd, equal_nan=False), np.pad(m, 2, "median"), np.pad(picks, 2, "median", stat_length=2)
a = picks * 6; np.gcd.at(a, [0, 0, 4], [12, 9, 8]); np.lcm.at(picks, slice(1, 4), 4); a
np.signbit(np.cumsum(-np.zeros(3))), np.signbit(np.cumsum(np.zeros(3))), np.signbit(np.cumsum(odd[1]))[:3]
i = np.array([[0, 1, 2], [1, 2, 0]]); f = np.asfortranarray(i); a = np.asfortranarray(m[:2, :3]); v[f] = a; w[i] = a; s[f] = t; None
i = picks[::-1]; s[i, i] = v[:1:-1]; w[i] = v[:1:-1]; m[i, picks[::-1] * 1] = v[:1:-1]; None
m.shape = 3, -1; a = m[1]; m.shape = -1; a, m, m.shape
a = m[:]; m.shape = (2, 12) if x > 0 else (12, 2); a
np.histogram(long.astype("f4"), 7), np.histogram(v[:0], 2), np.histogram2d(v, w, n), np.histogram2d(v, w, [2, 3], [[0, 1], [-3, 3]], weights=v)
np.cross(v[:3], w[:3]), np.cross(m[:, :3], v[:3]), np.cross(t, t[::-1], axis=1)
long.T @ long, long.T.reshape(101, 1, 2) @ long, np.einsum("ai,aj->ji", long, long), (long.T * 1j) @ long.astype("f4")
a = np.resize(long, (2, 33, 33)); a @ a, a @ a[0], a[0] @ a, np.einsum("bij,bkj->bik", a, a)
np.linalg.cholesky(definite), np.linalg.cholesky(definite[0], upper=True), np.linalg.cholesky(z @ z.conj().T)
np.linalg.solve(s, m), np.linalg.solve(s, m[:, 0]), np.linalg.solve(definite, m), np.linalg.solve(z[:, :3], z), np.linalg.inv(s.astype("f4"))
np.linalg.inv(definite), np.linalg.det(s), np.linalg.det(definite), np.linalg.det(z[:, :3]), np.linalg.det(s * 0), np.linalg.slogdet(s)
np.linalg.matrix_power(s, 5), np.linalg.matrix_power(s, 0), np.linalg.matrix_power(s, -2)
np.fft.fft(v), np.fft.ifft(z), np.fft.fft(long), np.fft.fft(long, 88), np.fft.fft(m, 9, 0, "ortho"), np.fft.ifft(v.astype("f4"), 60, norm="forward")
np.fft.rfft(v), np.fft.rfft(m), np.fft.irfft(z), np.fft.irfft(z, 7), np.fft.irfft(z, 11, 0), np.fft.fft(picks, 1), np.fft.fftfreq(5, x), np.fft.rfftfreq(6)
np.fft.fft2(m), np.fft.ifft2(t), np.fft.rfft2(m), np.fft.irfft2(z), np.fft.irfft2(z, (4, 5))
np.fft.fftn(t), np.fft.ifftn(t, axes=(0, 2)), np.fft.rfftn(t), np.fft.irfftn(z, (3, 7), (0, 1))
np.subtract.reduce(m), np.divide.accumulate(v), np.subtract.at(v, picks, 1), np.negative.at(w, picks), np.add.at(counts, picks, 255)
np.add(v, w, out=v), np.sqrt(m, where=m > 0, out=gaps), np.multiply(v, 2, dtype="f4"), np.sum(m, 0, out=long[0, :6]), np.dot(s, s, out=definite[0])
z.real[0] = 5; z.imag *= 2; r = z.real; z += 1; z.real = z.imag; r + 0, r.reshape(-1)
a = fortran * 2; a.reshape(-1)[0] = 9; a.T.reshape(-1)[1] = 9; gaps.ravel()[0] = 9; gaps[0].reshape(2, 3)[1] = 9; a
a = m + 1; b = a; a.shape = (2, -1); m.flat[::7] = 0; b
v * 2 + np.add(v, 1, out=v), counts < 300, counts == k, counts.astype("u8") > picks[1], counts < 2**70, picks**2, mask**2
math.sqrt(x), math.cbrt(x), math.exp(x), math.exp2(x), math.expm1(x), math.log(x), math.log(x, n), math.log2(x), math.log10(x), math.log1p(x)
math.sin(x), math.cos(x), math.tan(x), math.asin(1 / x), math.acos(1 / x), math.atan(x), math.atan2(k, x), math.pow(x, k), math.hypot(x, n, k)
math.sinh(x), math.cosh(x), math.tanh(x), math.asinh(x), math.acosh(x), math.atanh(1 / x), math.erf(x), math.erfc(x), math.gamma(x), math.lgamma(x)
math.fabs(k), math.fmod(x, k), math.copysign(x, k), math.nextafter(x, 0), math.isnan(x), math.isinf(x), math.isfinite(x), math.isclose(x, x + 1e-12)
math.degrees(x), math.radians(x), math.gcd(n, 12), math.floor(-x), math.ceil(v[0]), math.trunc(x), math.isqrt(n * 33), math.factorial(n), math.comb(5, n)
cmath.phase(k), cmath.sqrt(k), cmath.exp(1j * x), cmath.log(k), cmath.sin(x), cmath.cos(x), cmath.tan(x), cmath.sinh(x), cmath.cosh(x), cmath.tanh(x)
int(-x), int(v[0]), float(n), float("inf"), bool(v[0]), complex(x, n), abs(k), abs(z[0, 0]), round(x), round(x, 1), round(x - 0.075, 2), round(v[0], 2)
pow(x, 2), pow(n, 5), pow(n, k), pow(2, 10, 7), divmod(k, n), divmod(x, k), n << 4, k >> 1, ~n, n ^ k, -n, +x, x // k, n / k, True + n, (1 + 2j) ** n
max(n, k), min(x, n), max(v), min(v[0], 0), max(range(n)), max((n, k), key=abs), min(v[:0], default=1), sum(v), sum(m), sum([n, x], 1), math.prod(m.shape)
any(v > 0), all(e > -9 for e in v), sorted(v), sorted([n, k], reverse=True), len(m), tuple(v), list(range(n)), dict([("a", n)]), str(4), m[slice(1, n)]
type(x), isinstance(v, np.ndarray), isinstance(n, (float, str)), callable(abs), getattr(v, "size"), hasattr(v, "shape"), hasattr(n, "shape")
functools.reduce(operator.add, m), operator.sub(n, k), operator.mul(v, 2), operator.truediv(n, k), operator.matmul(s, s), list(map(abs, v))
list(enumerate(v, 1)), list(zip(v, picks)), list(reversed(range(k, n))), list(np.ndindex(2, 2)), [e for _, e in np.ndenumerate(s)]
[i * j for i, j in itertools.product(range(n), (1, 2))], n in (1, 3), k not in {1, 2}, x in v, (n, k) < (n, 0), m.shape == (4, 6), range(9)[k]
a = [n, x]; a.append(k); a.extend((1, 2)); a.insert(1, v); b = a.copy(); b.reverse(); a.pop(), a.pop(0), b, [1, 3].index(n), (3, 1).index(n)
pow(n, 1000 + k, 1009), pow(k, n - 3, 7), (n * 5).bit_length(), dict(a=n, b=2), np.geomspace(k, -50, 4), np.interp(m, v, w, period=x)
np.add(v, 0.5, out=counts[:7].astype(int), casting="unsafe"), np.concatenate([v, w], dtype="f4"), np.stack([v[:6], w[:6]], out=m[:2])
a = [1]; a.clear(); a += [n] * 2; b = slice(n, None, k); a + [x], a[::-1], b.start, b.stop, b.step
d = {"a": v, 2: n}; d["b"] = x; d.update({2: k}); e = d.copy(); e.pop("a"), list(d.keys()), list(d.values()), list(e.items()), d.get("c", 1), d
"""

RAISING = """
np.unwrap(z)
np.unwrap(m, axis=2)
np.gcd.reduce(v)
np.gcd.at(v, 0, 2)
np.histogram(v, "best")
np.histogram(v, "auto", weights=w)
np.pad(v, 1, "nearest")
np.pad(v, 1, "minimum", stat_length=0)
m.ravel("X")
m.reshape(-1, order="K")
np.lcm.reduce(picks[:0])
np.clip(m, 0, 2, dtype=int)
np.cov(v, fweights=w)
np.cov(v, aweights=-w * w)
np.cov(v, fweights=picks)
np.einsum(v, [52])
np.interp(z, v, w)
np.bincount(counts, weights=v * 1j)
np.matmul(s, s, dtype=int)
m[4]
m[:, picks * 2]
m[0, 0, 0]
m[mask[0]]
v[x]
v[v]
m[picks, picks[1:]]
v[::n - 3]
v[picks] = w; None
m[mask] = v; None
v[0] = w; None
picks[0] = np.nan; None
counts[0] = k; None
v[0] = 1j; None
np.broadcast_to(v, (2, 7))[0] = 1; None
v += m; None
counts += counts.astype(int); None
-mask
mask - mask
picks**k
v << 1
m.reshape(5, -1)
m.sum(2)
m.transpose(0, 0)
empty.max(0)
empty.argmin()
np.nanargmax(odd[0, 1:2])
m @ m
np.concatenate([m, s])
np.stack([v, picks])
np.split(v, 2)
np.zeros(k)
np.array([v, picks])
np.bincount(picks)
np.linalg.solve(s * 0, s)
np.linalg.inv(m)
np.linalg.cholesky(-definite)
np.gradient(v[:1])
np.einsum("ij,ij", m, s)
np.einsum("i1", m)
np.einsum("......", m)
np.einsum("ijk...", m)
np.einsum("ii", m[:1])
np.einsum("...i->i", m)
np.einsum("ij->ii", m)
np.einsum("ij- >i", m)
bool(v)
a, b = v; a
(1, 2)[n]
{"a": 1}["b"]
len(x)
v.length
n // (k + 2)
x % (k + 2)
(k + 2) ** k
n << k
int(odd[0, 1])
int(odd[0, 2])
math.sqrt(k)
math.log(k + 2)
math.exp(x * 1000)
max(v[:0])
functools.reduce(operator.add, v[:0])
math.gcd(x, 2)
np.sum(point, 2)
np.copyto(v, w, where=v[None] > 0)
np.sort(point)
np.take(empty, picks, 0, mode="wrap")
np.delete(point, 0, -1)
v[picks * 9] = w; None
np.stack([point, m], -1)
np.digitize(v, [1, 3, 2])
np.take(v, v)
np.take(v, picks, mode="nearest")
n + None
range(0, 1, k + 2)
"""


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f4", "f8", "c16"])
@pytest.mark.parametrize("line", lines_of(ANY_DTYPE))
def test_agrees_with_numpy_for_dtype(line, dtype):
    check(line, dtype)


@pytest.mark.parametrize("line", lines_of(FLOATS))
def test_agrees_with_numpy(line):
    check(line)


@pytest.mark.parametrize("line", lines_of(RAISING))
def test_raises_what_numpy_raises(line):
    check(line, raises=True)


def test_unwrap_refuses_an_unsigned_result():
    """So does NumPy, though the exception differs between its releases."""
    with pytest.raises(TypeError, match="unsigned"):
        treadle.jit(lambda a: np.unwrap(a, period=4), target="interpreter")(np.ones(3, np.uint8))


def test_every_row_is_tested():
    rows = re.findall(r"`(?:\w+\.)*(\w+)`", _native.reference().partition("## Functions")[2])
    words = set(re.findall(r"\w+", ANY_DTYPE + FLOATS))
    ufuncs = {name for name in dir(np) if isinstance(getattr(np, name), np.ufunc)}
    assert len(rows) > 400
    # The others are in test_ufuncs.py and test_language.py.
    assert set(rows) - words - ufuncs - {"replace"} == set()


def test_reference_page_is_current():
    page = Path(__file__).parents[3] / "docs" / "numpy.md"
    written = page.read_text().partition("## Limits")[0]
    current = written + _native.reference()
    if page.read_text() != current:
        page.write_text(current)
        pytest.fail(f"{page} was out of date, and has been rewritten")
