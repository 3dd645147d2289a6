"""Metrics on sound and video."""

import filecmp
import math
from pathlib import Path
from typing import TYPE_CHECKING

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.metrics.rules import Comparison, brief, first_problem

if TYPE_CHECKING:
    from osw_evaluator.formats.media import Still

# After its opening frames, a video is compared at this many moments.
SAMPLES = 6
# Converting a video may shift it, and cut or pad its end, by this much.
SLACK_SECONDS = 0.5


@metric
def compare_audios(result: Path, expected: Path) -> Score:
    """How alike two sounds are, by their mel cepstra aligned in time. Unrelated ones get about 0.3."""
    from osw_evaluator.formats.media import read_sound
    from osw_evaluator.formats.timbre import RATE, cepstra, mean_distance

    if filecmp.cmp(result, expected, shallow=False):
        read_sound(expected, RATE)
        return passed("the sounds are the same")
    wanted, found = (cepstra(read_sound(path, RATE)) for path in (expected, result))
    distance = mean_distance(found, wanted)
    return Score(round(math.exp(-distance), 9), f"the mean distance between the sounds is {distance:.4f}")


@metric
def compare_videos(
    result: Path, expected: Path, *, max_frames_to_check: int = 100, threshold: int = 5
) -> Score:
    """Two videos are as long, and look the same in their first frames and at six later moments.

    `threshold` is both how many bits of two frames' hashes may differ, and how many of the first
    `max_frames_to_check` frames may differ by more.
    """
    from osw_evaluator.formats.media import open_video

    def same(ours: "Still", theirs: "Still") -> bool:
        # The hash of a plain frame, as in a fade, is mostly noise.
        close = abs(ours.pixels - theirs.pixels).max() <= 6
        return close or (ours.hash ^ theirs.hash).bit_count() <= threshold

    def opening(path: Path) -> tuple[float, list["Still"]]:
        with open_video(path) as video:
            if not (stills := video.opening(max(1, max_frames_to_check))):
                raise UnreadableError(path, "has no frame that can be shown")
            return video.seconds, stills

    def near(path: Path) -> list[list["Still"]]:
        with open_video(path) as video:
            return list(video.around(moments, SLACK_SECONDS if path == result else 0))

    (length, wanted), (found_length, found) = opening(expected), opening(result)
    odd = [theirs for ours, theirs in zip(found, wanted, strict=False) if not same(ours, theirs)]
    if len(odd) > min(threshold, len(wanted) - 1):
        return failed(f"{len(odd)} of the first {len(wanted)} frames differ, from {odd[0].seconds:.2f} s")
    if len(found) != len(wanted):
        return failed(f"the video has {len(found)} opening frames, not {len(wanted)}")
    if length and found_length and abs(found_length - length) > 2 * SLACK_SECONDS + 0.02 * length:
        return failed(f"the video is {found_length:.1f} s long, not {length:.1f} s")
    start = wanted[-1].seconds + SLACK_SECONDS
    span = min(length, found_length or length) - 2 * SLACK_SECONDS - start
    moments = [start + span * step / SAMPLES for step in range(1, SAMPLES + 1)] if span > 0 else []
    gold, ours = near(expected), near(result)
    for moment, targets, candidates in zip(moments, gold, ours, strict=True):
        if targets and not any(same(candidate, targets[0]) for candidate in candidates):
            return failed(f"the videos differ at {moment:.1f} s")
    return passed("the videos look the same")


@metric
def check_mp3_meta(result: Path, rules: dict[str, Comparison]) -> Score:
    """Each ID3 tag of an MP3 file, such as `title` or `artist`, passes its test."""
    from osw_evaluator.formats.mp3 import read_tags

    tags = read_tags(result, list(rules))
    wrong = (name for name, rule in rules.items() if not rule.holds(tags[name]))
    problems = (f"the {name} is {brief(tags[name])}; wanted: {rules[name]}" for name in wrong)
    return first_problem(problems, "every tag meets its rule")
