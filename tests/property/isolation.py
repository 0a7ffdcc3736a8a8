"""Runs checks in child processes, so that a crash or a hang is a failure like any other."""

import multiprocessing
import re
import traceback

SECONDS_FOR_A_PROGRAM = 120


def error_of(check, program):
    """The text of what the check raises, or None."""
    try:
        check(program)
    except Exception as error:
        return "".join(traceback.format_exception_only(error))
    return None


def _serve(work, items, pipe):
    for item in items:
        pipe.send(work(item))


def isolated(work, items, lost):
    """Yields `work(item)` for each item, or `lost(item, "crashed" or "hung")`.

    One child does them all, unless it is lost.
    """
    context = multiprocessing.get_context("fork")
    done = 0
    while done < len(items):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(work, items[done:], sender))
        child.start()
        sender.close()
        how = "hung"
        try:
            while done < len(items) and receiver.poll(SECONDS_FOR_A_PROGRAM):
                yield receiver.recv()
                done += 1
        except EOFError:
            how = "crashed"
        finally:
            child.kill()
            child.join()
        if done < len(items):
            yield lost(items[done], how)
            done += 1


def failure_of(check, program):
    """What went wrong, or None."""
    [failure] = isolated(lambda each: error_of(check, each), [program], lambda _, how: how)
    return failure


def kind_of(failure):
    """What failures of one cause have in common: their first line's words, without its place."""
    first = (failure or "").strip().partition("\n")[0]
    return " ".join(re.findall(r"[A-Za-z]{2,}", re.sub(r"<.*?>", "", first)))[:70]
