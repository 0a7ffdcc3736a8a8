"""Cuts a program down for as long as it fails in the same way."""

import ast
from dataclasses import replace

from property.audit import Unpredictable, audit
from property.isolation import failure_of, kind_of


def _smaller_parts(node):
    if isinstance(node, ast.Return | ast.Name | ast.Slice):
        return []
    if isinstance(node, ast.stmt):
        bodies = [getattr(node, field, []) for field in ("body", "orelse")]
        return [[], *filter(None, bodies)]
    inner = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    if isinstance(node, ast.Call):
        inner = [*node.args, getattr(node.func, "value", node.func)]
    return [[part] for part in inner if not isinstance(part, ast.Slice | ast.Tuple)]


def smaller_sources(source):
    """Each with one statement, element or operation taken out, the larger cuts first."""
    tree = ast.parse(source)
    for parent in list(ast.walk(tree)):
        for field, value in ast.iter_fields(parent):
            if isinstance(value, ast.expr):
                for (part,) in _smaller_parts(value):
                    setattr(parent, field, part)
                    yield ast.unparse(tree)
                setattr(parent, field, value)
            elif isinstance(value, list):
                for k, node in enumerate(value):
                    cuts = _smaller_parts(node) if isinstance(node, ast.stmt | ast.expr) else []
                    for parts in [[]] * isinstance(parent, ast.Tuple) + cuts:
                        setattr(parent, field, value[:k] + parts + value[k + 1 :])
                        yield ast.unparse(tree)
                setattr(parent, field, value)


def shrunk(check, program, failure):
    def still_fails(candidate):
        nonlocal failure
        try:
            if audit(candidate) > raising:
                return False
        except (Unpredictable, SyntaxError, KeyError, IndexError, NameError):
            return False
        found = failure_of(check, candidate)
        failure = found if (same := kind_of(found) == kind_of(failure)) else failure
        return same

    try:
        raising = audit(program)
    except Unpredictable:
        raising = 0
    tried = {program.source}
    while True:
        fresh = (text for text in smaller_sources(program.source) if text not in tried)
        candidates = (replace(program, source=tried.add(text) or text) for text in fresh)
        if not (smaller := next(filter(still_fails, candidates), None)):
            return program, failure
        program = smaller
