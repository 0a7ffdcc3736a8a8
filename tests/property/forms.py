"""Tables of text in which each word in capitals stands for a random choice."""

import re


def forms_of(table):
    """Forms are parted by " ; " or by the end of a line. In a form, " |" starts a new line."""
    lines = table.strip().splitlines()
    return [form.replace(" |", "\n") for line in lines for form in line.split(" ; ")]


def filled(form, choose):
    """`choose(word)` gives a word's replacement, which may hold further words."""
    return re.sub(r"\b[A-Z]{3,}\b", lambda word: filled(choose(word[0]), choose), form)
