"""The metrics about LibreOffice itself: its settings (registrymodifications.xcu) and its window."""

from fnmatch import fnmatchcase
from pathlib import Path

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.text import MAX_TEXT_BYTES, check_size
from osw_evaluator.formats.xml import parse_xml
from osw_evaluator.metrics.document.characters import FontName
from osw_evaluator.metrics.rules import Rule, equal

_OOR = "{http://openoffice.org/2001/registry}"


class AutoSave(Rule):
    minutes: int


class Locales(Rule):
    locale_set: list[str]


def _settings(path: Path, *keys: str) -> list[str | None]:
    """The values of keys such as "Setup/L10N/ooLocale"; None for one that is still at its default."""
    check_size(path, MAX_TEXT_BYTES)
    root = parse_xml(path, path.read_bytes())
    if root.tag != _OOR + "items":
        raise UnreadableError(path, "is not a file of LibreOffice's settings")
    groups = {f"/org.openoffice.{key.rpartition('/')[0]}" for key in keys}
    values = {
        f"{group}/{setting.get(_OOR + 'name')}": setting.findtext("value")
        for item in root
        if (group := item.get(_OOR + "path")) in groups
        for setting in item
    }
    return [values.get(f"/org.openoffice.{key}") for key in keys]


@metric
def find_default_font(result: Path, rules: FontName) -> Score:
    """Writer's default font is `font_name`."""
    [font] = _settings(result, "Office.Writer/DefaultFont/Standard")
    return equal("Writer's default font", font, rules.font_name)


@metric
def check_presenter_console_disable(result: Path) -> Score:
    """Impress's presenter console is switched off."""
    [enabled] = _settings(result, "Office.Impress/Misc/Start/EnablePresenterScreen")
    return (
        passed("the presenter console is off")
        if enabled == "false"
        else failed("the presenter console is on")
    )


@metric
def check_auto_saving_time(result: Path, rules: AutoSave) -> Score:
    """Auto-save has not been switched off, and its interval is `minutes`."""
    # Versions of LibreOffice differ in which of the two groups they write.
    old, new = "Office.Common/Save/Document/AutoSave", "Office.Recovery/AutoSave/"
    old_switch, switch, old_minutes, minutes = _settings(
        result, old, new + "Enabled", old + "TimeIntervall", new + "TimeIntervall"
    )
    if (old_switch or switch) == "false":
        return failed("auto-save is off")
    return equal("the auto-save interval", old_minutes or minutes, str(rules.minutes))


@metric
def check_libre_locale(result: Path, rules: Locales) -> Score:
    """LibreOffice's locale matches one of the patterns in `locale_set`, such as "de-*"."""
    chosen, default = _settings(result, "Setup/L10N/ooSetupSystemLocale", "Setup/L10N/ooLocale")
    locale = chosen or default or ""
    if any(fnmatchcase(locale, pattern) for pattern in rules.locale_set):
        return passed(f"the locale is {locale!r}")
    return failed(f"the locale is {locale!r}, expected one of {rules.locale_set}")


@metric
def check_left_panel(result: str) -> Score:
    """The accessibility tree shows Impress's slide pane."""
    try:
        tree = parse_xml(Path("the accessibility tree"), result.encode(errors="replace"))
    except UnreadableError as error:
        return failed(str(error))
    if tree.find(".//document-frame[@name='Slides View']") is None:
        return failed("the slide pane is not shown")
    return passed("the slide pane is shown")
