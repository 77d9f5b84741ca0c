#!/usr/bin/env python3
"""Rewrites the part of docs/advisor.md that comes from the rule files. With --check, only compares."""
import json
import re
import sys
from pathlib import Path
from typing import Any, Dict, Iterable, List

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "advisor.md"
MARK = "<!-- From here on, scripts/advisor-docs.py writes this page from recipes/advisor/rules. -->\n"
FILES = ["report", "overview", "communication", "computation", "schedule", "apis", "fusions"]

Rule = Dict[str, Any]


def load_sections() -> Dict[str, Rule]:
    sections: Dict[str, Rule] = {}
    for name in FILES:
        text = (ROOT / "recipes" / "advisor" / "rules" / f"{name}.json").read_text(encoding="utf-8")
        for section, rules in json.loads(text).items():
            sections.setdefault(section, {}).update(rules)
    return sections


def english(words: Any, limits: Dict[str, float]) -> str:
    def fill(blank: "re.Match[str]") -> str:
        if blank[1] not in limits:
            return f"*{blank[1]}*"
        return f"{limits[blank[1]]:.0%}" if blank[2] else f"{limits[blank[1]]:,}"

    words = words["en"] if isinstance(words, dict) else words
    text = " ".join(words) if isinstance(words, list) else words
    return re.sub(r"\{(\w+)(:%)?\}", fill, text.replace("*", r"\*"))


def table(headers: List[str], rows: Iterable[Iterable[str]]) -> List[str]:
    lines = [headers, ["---"] * len(headers), *rows]
    return ["| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines] + [""]


def settings(rule: Rule) -> str:
    patterns = {**({"name": rule["name"]} if "name" in rule else {}), **rule.get("patterns", {})}
    return ", ".join([f"`{key}` {value}" for key, value in rule.get("limits", {}).items()] +
                     [f"`{key}` `{value or '.*'}`" for key, value in patterns.items()])


def describe_check(number: int, name: str, rule: Rule) -> List[str]:
    limits = rule.get("limits", {})
    scope = "every scope" if rule["scope"] == "overview" else "`all`"
    if rule["scope"] in ("computation", "schedule"):
        scope += f" and `{rule['scope']}`"
    platforms = {"gpu": "GPUs", "mindspore": "MindSpore"}
    barred = " or ".join(platforms[word] for word in rule.get("not_for", "").split("|") if word)
    causes = " or ".join(f"`{cause}`" for cause in rule.get("cause", "").split("|"))
    test, found = english(rule["test"], limits), f"`diagnose` finds {causes}"
    if "same_advice" in rule.get("patterns", {}):
        found += ", and gives the same advice"
    facts = {
        "Triggers": {"decides": f"{found}. The gain, the priority and the advice are that finding's.",
                     "triggers": f"{test} It also triggers when {found}."}.get(rule.get("verdict", ""), test),
        "Has a sheet if": test if rule.get("verdict") == "decides" else None,
        "Gain": rule.get("gain"),
        "Advice": english(rule.get("advice", ""), limits),
        "Runs": f"in {scope}" + (f"; not for {barred}" if barred else "") +
                (f"; not if `{rule['disabled_by']}=true`" if "disabled_by" in rule else "") + ".",
        "Settings": settings(rule),
    }
    return [f"### {number}. {english(rule['title'], limits)} (`{name}`)", "",
            *(f"- **{label}:** {text}" for label, text in facts.items() if text), ""]


def fusion_chain(rule: Rule) -> str:
    extras = [f"`{key}` {rule[key]}" for key in ("producers", "shortcut_to") if key in rule]
    return ", ".join([f"`{rule['chain']}`", *extras])


def generate() -> str:
    sections = load_sections()
    lines = ["", "## Checks", ""]
    for number, (name, rule) in enumerate(sections["checks"].items(), 1):
        lines += describe_check(number, name, rule)
    lines += ["## Report settings", "", settings(sections["report"]), "", "## Variables", ""]
    lines += table(["Variable", "Listed when", "Advice"],
                   ([f"`{name}`", f"`{rule['listed_when']}`", english(rule["advice"], {})]
                    for name, rule in sections["variables"].items()))
    lines += ["## Fused APIs", ""]
    lines += table(["API", "Sequence", "From CANN"],
                   ([f"`{name}`", f"`{rule['sequence']}`", rule["since"] if rule.get("enabled", True) else "off"]
                    for name, rule in sections["apis"].items()))
    lines += ["## AI CPU hints", ""]
    lines += table(["Rule", "Operator type", "`-cv`", "Hint, or the input types that AI Core takes"],
                   ([f"`{name}`", f"`{rule['op_type']}`", f"`{rule.get('versions', '.*')}`",
                     english(rule.get("advice") or rule["inputs"].replace("|", ", "), {})]
                    for name, rule in sections["aicpu_hints"].items()))
    lines += ["## Graph fusions", ""]
    lines += table(["Pass", "Chain"], ([name, fusion_chain(rule)] for name, rule in sections["fusions"].items()))
    return "\n".join(lines)


def main() -> int:
    current = PAGE.read_text(encoding="utf-8")
    wanted = current.split(MARK)[0] + MARK + generate()
    if "--check" not in sys.argv[1:]:
        PAGE.write_text(wanted, encoding="utf-8")
    elif current != wanted:
        print(f"{PAGE} is out of date: run {sys.argv[0]}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
