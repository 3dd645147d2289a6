"""Programs that have just been started, and are idle for now but have yet to show anything."""

from osw_guest import activity
from osw_guest.screen.pixels import Pixels, Rect, bounds, crop
from osw_guest.settling import timers
from osw_guest.x11.applications import ApplicationWindows

YOUNG_SECONDS = 4


def is_starting(everyone: list[activity.Process], windows: ApplicationWindows, screen: Pixels) -> bool:
    """Whether a young program is pausing, or has a blank window, or has a timer and no window yet."""
    ages = {process.pid: process.idle_age() for process in everyone}
    # A process group is one program: a browser's new helper does not make the browser young.
    young = [process for process in everyone if ages.get(process.group, ages[process.pid]) < YOUNG_SECONDS]
    if not young:
        return False
    owned = windows.by_process()
    showing = activity.groups(pid for pid in owned if owned[pid])
    for process in young:
        if any(_is_blank(windows, window, screen) for window in owned.get(process.pid, ())):
            return True
        sleep = timers.sleep_of(process.pid)
        windowless = process.pid in owned and process.group not in showing
        if sleep and sleep.seconds < YOUNG_SECONDS and (sleep.is_pause or windowless):
            return True
    return False


def _is_blank(windows: ApplicationWindows, window: int, screen: Pixels) -> bool:
    box = windows.box(window)
    if not (shown := box and Rect(*box).overlap(bounds(screen))):
        return False
    contents = crop(screen, shown).view("<u4") & 0xFFFFFF
    return bool((contents == contents[0, 0]).all())
