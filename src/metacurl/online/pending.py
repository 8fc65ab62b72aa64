"""What a learner must remember between `plan` and `observe`."""

import numpy as np

from metacurl.model.validation import Floats
from metacurl.online.mixture import Mixture
from metacurl.online.state import Arrays, copied, enumerated, listed, nested, within


class Pending:
    """The last plan of this episode; empty if there has been none."""

    def __init__(
        self,
        initial: Floats | None = None,
        context: str | None = None,
        mixture: Mixture | None = None,
        notes: Arrays | None = None,
    ) -> None:
        self.initial, self.context = np.empty(0) if initial is None else initial, context
        self.proposals = {} if mixture is None else dict(mixture.proposals)
        self.mixture = mixture  # spares a sweep for each expert; it can be made again
        self.notes = notes or {}

    def export(self) -> Arrays:
        policies = enumerated({"policy": policy} for policy in self.proposals.values())
        return {
            **policies,
            **nested("notes", self.notes),
            "names": np.array(list(self.proposals), str),
            "initial": self.initial,
            "context": np.array(self.context or ""),
        }

    def restore(self, arrays: Arrays) -> None:
        names, self.notes = arrays["names"].tolist(), copied(within("notes", arrays))
        policies = [np.array(group["policy"], order="C") for group in listed(arrays, len(names))]
        self.proposals, self.mixture = dict(zip(names, policies, strict=True)), None
        self.initial, self.context = np.array(arrays["initial"]), str(arrays["context"]) or None
