"""The foot of the window, with work in progress and the selection, and the banner for errors."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QFrame, QPlainTextEdit, QProgressBar, QSizePolicy, QWidget

from engine.core.wording import count
from engine.data.provenance import Provenance
from engine.signals.cleaning import cleaning_note, removed_text
from gui.model.descriptions import describe_rows
from gui.model.errors import UNEXPECTED, headline, report_of
from gui.model.follow import Follower
from gui.model.session import Session
from gui.shell.opener import Opener
from gui.tabs.data.reading import ReadingDialog
from gui.tabs.separate.state import put_back, remove_sources, separation_of
from gui.widgets.controls import ElidedLabel, button, label, tool
from gui.widgets.layout import STRETCH, boxed, column, row

ADVICE = (
    "Your work is still open, and can be saved. Nothing has been sent anywhere: to have the error "
    "mended, copy this report and add what you were doing."
)
POLL_MS = 100
MESSAGE_MS = 8000


class ErrorDialog(QDialog):
    """The report of an unexpected error, to read and to copy."""

    def __init__(self, parent: QWidget, error: BaseException) -> None:
        super().__init__(parent)
        self.setWindowTitle("Error report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.report = QPlainTextEdit(report_of(error), readOnly=True, tabChangesFocus=True)
        self.report.setAccessibleName("The report")
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.copy = button("Copy report", self._copy, "primary")
        buttons = row(STRETCH, button("Close", self.reject), self.copy)
        self.setLayout(
            column(label(ADVICE, wrap=True), self.report, buttons, margin=16, spacing=12)
        )
        self.resize(760, 460)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.report.toPlainText())
        self.copy.setText("Copied")


def _put_back(session: Session) -> None:
    """Return to the raw recording, or to the same trials cut from it."""
    from gui.tabs.trajectories.state import bin_raw

    (bin_raw if session.dataset and session.dataset.trials else put_back)(session)


class CleaningStatus(QWidget):
    """Says under every tab that sources were removed from the data."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text = label(look="strong")
        self.put_back = button("Put back", lambda: _put_back(session), "link")
        self.extend = button("Remove in every tab", self._extend, "link")
        self.setLayout(row(self.text, 4, self.put_back, self.extend))
        Follower(self, session, self._update, lambda: session.document)

    def _update(self) -> None:
        document = self._session.document
        cleaning = document.dataset.cleaning if document else None
        # So it is in a project from before the removal reached the other tabs.
        only_muted = bool(document and document.muted and not cleaning)
        text = "Only the ICA tab is cleaned" * only_muted
        if cleaning:
            many = len(cleaning.removed) > 3
            which = count(len(cleaning.removed), "source") if many else removed_text(cleaning)
            text = f"Data cleaned: without {which}"
        self.text.setText(text)
        self.text.setToolTip(cleaning_note(cleaning) if cleaning else "")
        self.put_back.setVisible(cleaning is not None)
        self.extend.setVisible(only_muted)

    def _extend(self) -> None:
        if separation_of(self._session) and (document := self._session.document):
            remove_sources(self._session, document.muted)
        else:
            self._session.announced.emit("The sources are being found. Try again when they are.")


class StatusBar(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._jobs = session.jobs
        self.message = ElidedLabel("muted")
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedWidth(180)
        self.step = label()
        self.cancel = button("Cancel", self._jobs.cancel, "link")
        self._work = boxed(row(self.bar, self.step, self.cancel, spacing=10))
        self._work.hide()
        self.again = button("Run cancelled work again", session.scheduler.run_again, "link")
        self.selected = label(look="strong")
        self.exclude = button("Exclude and refit", session.exclude_selected, "link")
        self.clear = button("Clear", session.clear_selection, "link")
        self._selection = boxed(row(self.selected, 4, self.exclude, self.clear))
        self.cleaning = CleaningStatus(session)
        content = row(8, self._work, self.again, self.message, self._selection, self.cleaning, 8)
        content.addStrut(26)
        content.setStretchFactor(self.message, 1)
        self.setLayout(content)
        self.setObjectName("status")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        # Work that ends before the first poll never flashes a bar.
        self._poll = QTimer(self, interval=POLL_MS)
        self._poll.timeout.connect(self._show_progress)
        self._fade = QTimer(self, interval=MESSAGE_MS, singleShot=True)
        self._fade.timeout.connect(self.message.clear)
        self._jobs.changed.connect(self._watch)
        session.announced.connect(self._announce)
        Follower(self, session, lambda: self.again.setVisible(bool(session.scheduler.cancelled)))
        Follower(self, session, self._show_selection, lambda: len(session.selected))

    def hint(self, text: str) -> None:
        """Advice on what is under the pointer, which gives way to announcements."""
        if not self._fade.isActive():
            self.message.setText(text)

    def _show_selection(self) -> None:
        selected = len(self._session.selected)
        if dataset := self._session.dataset:
            self.selected.setText(f"{describe_rows(dataset, self._session.selected)} selected")
        self._selection.setVisible(selected > 0)

    def _announce(self, text: str) -> None:
        self.message.setText(text)
        self._fade.start()

    def _watch(self) -> None:
        if not self._jobs.shown:
            self._poll.stop()
            self._work.hide()
        elif not self._poll.isActive():
            self._poll.start()

    def _show_progress(self) -> None:
        for job in self._jobs.shown[-1:]:
            self.bar.setValue(round(1000 * job.fraction))
            self.step.setText(f"{job.step or job.title}…")
            self._work.show()


class Banner(QFrame):
    """An error that stays until it is dismissed or something else is opened."""

    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__()
        self._opener = opener
        self._source = Provenance()
        self.setObjectName("banner")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.choose = button("Choose how to read it…", self._choose)
        self.report = button("Show the report…", self._show_report)
        self._error_report: BaseException | None = None
        content = row(
            6,
            self.text,
            self.choose,
            self.report,
            tool(session, "close", "Dismiss", self.hide),
            margin=8,
        )
        content.setStretchFactor(self.text, 1)
        self.setLayout(content)
        self.hide()
        session.failed.connect(self._tell)
        session.unreadable.connect(self._offer)
        session.accepted.connect(self.hide)
        # Queued, since the error may have come from painting.
        UNEXPECTED.happened.connect(self._offer_report, Qt.ConnectionType.QueuedConnection)

    def _tell(self, text: str) -> None:
        self.text.setText(text)
        self.choose.hide()
        self.report.hide()
        self.show()

    def _offer_report(self, error: BaseException) -> None:
        """An error that comes again with every repaint can still be dismissed."""
        text = headline(error)
        if self.text.text() != text or self.isVisible():
            self._error_report = error
            self._tell(text)
            self.report.show()

    def _show_report(self) -> None:
        from gui.shell.status import ErrorDialog

        assert self._error_report
        ErrorDialog(self.window(), self._error_report).open()

    def _offer(self, source: Provenance) -> None:
        self._source = source
        self.choose.setVisible(bool(source.offered))

    def _choose(self) -> None:
        ReadingDialog(self.window(), self._opener, self._source, self.text.text()).open()
