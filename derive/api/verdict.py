"""What `Problem.check` returns."""

from dataclasses import dataclass

from derive.answers.claims import AGREEING, Verdict


@dataclass(frozen=True, repr=False)
class Check(Verdict):
    """True if the equation held at every sample. That is evidence, not a proof."""

    FIELDS = ("holds", "counterexample", "samples")

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        if self.counterexample is None:
            count = len(self.samples)
            where = f"at {count} sampled problem{'s' * (count > 1)}" if self.samples[0] else "here"
            return f"The equation holds to {AGREEING} digits {where}."
        *given, (_, left), (_, right) = self.counterexample.items()
        where = " at " + ", ".join(f"{name} = {value}" for name, value in given) if given else ""
        return f"The equation fails{where}: {left} on the left, {right} on the right."
