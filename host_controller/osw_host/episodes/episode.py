"""What the host controller remembers of one episode."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from osw.errors import PreconditionError
from osw.v1.task_pb2 import TaskBundle, Verdict
from osw_host.desktops.pool import Pool
from osw_host.episodes.blame import Blame


@dataclass
class Episode:
    task: TaskBundle
    blame: Blame
    instruction: str = ""
    programs_before: Sequence[str] = ()
    """The programs that the desktop had before the agent's turn."""
    verdict: Verdict | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    destroyed: bool = False
    """Whether it ended because the agent destroyed its desktop."""
    snapshots_taken: set[str] = field(default_factory=set)

    def open_instruction(self) -> str:
        return "" if self.verdict else self.instruction

    def note_action(self) -> None:
        self.blame.agent_has_acted = True

    def survives_revert(self, pool: Pool, name: str) -> bool:
        if self.verdict:
            return False
        snapshot = pool.snapshot(name)
        if snapshot.name not in self.snapshots_taken:
            return False
        if not snapshot.live:
            raise PreconditionError(
                f"The episode cannot go on from {snapshot.name!r}: this desktop's snapshots hold files "
                "but not memory, so open applications and unsaved work would be lost. To branch, use a "
                "virtual machine, or start the task again and repeat the actions. Or finish it first."
            )
        return True
