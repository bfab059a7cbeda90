"""What every result shares: it can be typeset, and shown in a notebook."""

from abc import ABC, abstractmethod

from derive.export.blocks import Section
from derive.export.latex import Style, fragment

NOTEBOOK_WIDTH = 500  # points


class Result(ABC):
    FIELDS: tuple[str, ...]  # the attributes that its JSON holds
    title: str | None = None

    @abstractmethod
    def _sections(self) -> list[Section]: ...

    @property
    @abstractmethod
    def _taken(self) -> frozenset[str]:
        """The user's names, to which the derivation's give way."""

    def _repr_latex_(self) -> str:
        return fragment(self._sections(), Style(NOTEBOOK_WIDTH, taken=self._taken))
