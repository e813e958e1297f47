"""Each column's gaps and histogram: worked out once it is in sight, and drawn under its name."""

from functools import partial

from PySide6.QtCore import QObject, QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from engine.core.progress import Progress
from engine.core.wording import count, number, percent
from engine.data.dataset import Dataset, Role
from engine.data.summary import Summary, summarise
from gui.model.session import Session
from gui.plots.text import use_text
from gui.widgets.table import ItemRole, shortened

Wanted = tuple[int, bool]  # a column's position, and whether it is a label
_LINE, _BARS, _MARGIN, _WIDEST_BARS = 20, 26, 7, 112
_NAMED_GROUPS = 6


class Summaries(QObject):
    """Painting asks for them, so the columns that are out of sight cost nothing."""

    arrived = Signal()

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._dataset: Dataset | None = None
        self._known: dict[Wanted, Summary] = {}
        self._missing: set[Wanted] = set()
        self._asked: tuple[Wanted, ...] = ()
        self._after_painting = QTimer(self, singleShot=True, interval=0)
        self._after_painting.timeout.connect(self._ask)
        session.changed.connect(self._collect)

    def of(self, position: int) -> Summary | None:
        """None until it is ready."""
        self._follow_data()
        recipe = self._session.recipe
        if not recipe or position >= len(recipe.roles):
            return None
        wanted = position, recipe.roles[position] == Role.LABEL
        if wanted not in self._known:
            self._missing.add(wanted)
            self._after_painting.start()
        return self._known.get(wanted)

    def with_gaps(self) -> set[int]:
        """The positions of those seen so far that have any."""
        self._follow_data()
        return {position for (position, _), each in self._known.items() if each.gaps}

    def _follow_data(self) -> None:
        if self._dataset is not self._session.dataset:
            self._dataset, self._asked = self._session.dataset, ()
            self._known, self._missing = {}, set()

    def _ask(self) -> None:
        # One job at a time. Its end repaints, which asks again for what is then in sight.
        if not self._asked:
            self._asked = tuple(sorted(self._missing))
        self._missing = set()
        self._collect()

    def _collect(self) -> None:
        self._follow_data()
        if not (self._dataset and self._asked):
            return
        key = self._dataset, self._asked
        derived = self._session.derive("column summaries", key, partial(_work, *key))
        if not derived.pending:
            self._asked = ()
        if derived.ready:
            self._known |= derived.ready
            self.arrived.emit()


def _work(
    dataset: Dataset, wanted: tuple[Wanted, ...], progress: Progress
) -> dict[Wanted, Summary]:
    return dict(zip(wanted, summarise(dataset, wanted, progress), strict=True))


def gap_share(summary: Summary) -> str:
    if not summary.gaps:
        return "none seen" if summary.is_sampled else "none"
    share = percent(summary.gaps)
    return f"≈ {share}" if summary.is_sampled and share[0].isdigit() else share


def in_words(summary: Summary) -> str:
    """What the picture shows, for a tooltip."""
    lines = [f"Gaps: {gap_share(summary)}"]
    if summary.span:
        lines.append(f"From {number(summary.span[0], 6)} to {number(summary.span[1], 6)}")
    if summary.groups:
        named = zip(summary.groups[:_NAMED_GROUPS], summary.counts, strict=False)
        lines.append(count(summary.n_groups, "group"))
        lines += [f"  {name[:60]}: {count(int(size), 'row')}" for name, size in named]
    if summary.is_sampled:
        lines.append(f"In a sample of {summary.n_rows:,} rows")
    return "\n".join(lines)


class SummaryHeader(QHeaderView):
    """Names above bars above gaps. Section 0 holds the row numbers."""

    def __init__(self, session: Session, summaries: Summaries, table: QTableView) -> None:
        super().__init__(Qt.Orientation.Horizontal, table)
        self._session, self._summaries = session, summaries
        summaries.arrived.connect(self.viewport().update)

    def sectionSizeFromContents(self, section: int) -> QSize:
        return QSize(self.defaultSectionSize(), 2 * _LINE + _BARS + 4)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        theme, heading = self._session.theme, partial(self.model().headerData, section)
        painter.fillRect(rect, QColor(theme.surface))
        painter.fillRect(rect.left(), rect.bottom(), rect.width(), 1, QColor(theme.border))
        side = heading(self.orientation(), ItemRole.TextAlignmentRole)
        line = QRect(rect.left() + _MARGIN, rect.top(), rect.width() - 2 * _MARGIN, _LINE)

        def write(text: str, top: int) -> None:
            text = shortened(text, painter.fontMetrics(), line.width())
            painter.drawText(line.translated(0, top), side, text)

        use_text(painter, self.font(), theme.muted)
        write(heading(self.orientation()) or "", 0)
        if not (section and (summary := self._summaries.of(section - 1))):
            return
        bars = QRectF(line.left(), line.bottom() + 2, min(line.width(), _WIDEST_BARS), _BARS)
        if Qt.AlignmentFlag(side) & Qt.AlignmentFlag.AlignRight:
            bars.moveRight(line.right() + 1)
        self._draw_bars(painter, bars, summary)
        use_text(painter, theme.font(step=-1), theme.warning if summary.gaps else theme.muted)
        none = "no gaps seen" if summary.is_sampled else "no gaps"
        gaps = f"{gap_share(summary)} gaps" if summary.gaps else none
        if painter.fontMetrics().horizontalAdvance(gaps) > line.width():
            gaps = gap_share(summary)
        write(gaps, _LINE + _BARS + 2)

    def _draw_bars(self, painter: QPainter, room: QRectF, summary: Summary) -> None:
        theme = self._session.theme
        painter.fillRect(QRectF(room.left(), room.bottom(), room.width(), 1), QColor(theme.border))
        step = room.width() / max(len(summary.counts), 1)
        gap = min(step / 4, 3) if summary.groups else 0
        colour = QColor(theme.warning if summary.groups else theme.accent)  # as the roles are
        colour.setAlphaF(0.75)
        for place, size in enumerate(summary.counts):
            # One outlier among thousands still shows.
            height = max(round(room.height() * size / summary.counts.max()), 2) if size else 0
            left, right = (round(room.left() + at * step) for at in (place, place + 1))
            painter.fillRect(
                QRectF(left, room.bottom() - height, right - left - gap, height), colour
            )
