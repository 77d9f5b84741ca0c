"""The catalogue in src/report/words/ against the strings that the source marks."""
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LITERAL = r'"(?:[^"\\\n]|\\.)*"'
MARKED = re.compile(rf'\b(?:CA_T|CA_WORDS)\(((?:[\s\\]*{LITERAL})+)\s*\)')
CONVERSION = re.compile(
    r'%(?:(\d+)\$)?[-+ #0]*(\*(?:\d+\$)?|\d*)(?:\.(\*(?:\d+\$)?|\d*))?(hh|h|ll|l|z|t|j)?([a-zA-Z%])')
KINDS = {'d': 'int', 'i': 'int', 'c': 'int', 'u': 'unsigned', 'x': 'unsigned', 'f': 'real', 'g': 'real', 'e': 'real'}


def marked_strings():
    """Each marked text, with a file that has it."""
    found = {}
    for folder in ('src', 'recipes', 'include'):
        for path in sorted((ROOT / folder).rglob('*.[ch]')):
            source = re.sub(rf'({LITERAL}|\'(?:[^\'\\]|\\.)\')|/\*.*?\*/', lambda m: m[1] or '', path.read_text(),
                            flags=re.S)
            for pieces in MARKED.findall(source):
                text = ''.join(json.loads(piece) for piece in re.findall(LITERAL, pieces))
                found[text] = str(path.relative_to(ROOT))
    return found


def entries():
    return [(path.name, english, chinese) for path in sorted((ROOT / 'src/report/words').iterdir())
            for english, chinese in json.loads(path.read_text(), object_pairs_hook=list)]


def arguments(text):
    """The type of each argument that a format takes, by its position."""
    taken, numbered = [], set()
    for position, width, precision, size, letter in CONVERSION.findall(text):
        if letter == '%':
            continue
        stars = [(star[1:-1], 'int') for star in (width, precision) if star.startswith('*')]
        for place, kind in stars + [(position, size + KINDS.get(letter, letter))]:
            numbered.add(bool(place))
            taken.append((int(place or len(taken) + 1), kind))
    return sorted(set(taken)) if len(numbered) < 2 else 'some arguments are numbered and some are not'


def test_every_marked_string_has_its_chinese():
    known = {english for _, english, chinese in entries() if chinese}
    missing = [f'{path}: {json.dumps(text)}' for text, path in marked_strings().items() if text not in known]
    assert not missing, '\n'.join(missing)


def test_every_exported_table_is_described_in_chinese():
    described = re.findall(r'^\*\*(\w+)\*\*(?: \(`[^`]*`\))?: (.*)\.$', (ROOT / 'docs/recipes.md').read_text(), re.M)
    known = {english for _, english, _ in entries()}
    assert described and [table for table, text in described if text not in known] == []


def test_no_entry_is_unused():
    marked = marked_strings()
    assert [(name, english) for name, english, _ in entries() if english not in marked] == []


def test_the_chinese_takes_the_same_arguments():
    assert [entry for entry in entries() if arguments(entry[1]) != arguments(entry[2])] == []


def test_a_text_in_several_files_has_one_translation():
    first = {}
    assert [entry for entry in entries() if first.setdefault(entry[1], entry[2]) != entry[2]] == []


@pytest.mark.parametrize('other, same', [
    ('%2$zu%3$.0s %1$d', True), ('%d %zu%.0s 100%%', True), ('%d %d%s', False), ('%d %zu', False),
    ('%2$zu %d %s', False), ('%zu %d %s', False),
])
def test_arguments_are_compared_by_position_and_type(other, same):
    assert (arguments('%d in %zu step%s') == arguments(other)) == same
