"""The menu bar, and the shortcuts that come with it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QMessageBox, QWidget

from engine.samples import SAMPLES
from engine.writers.tables import TABLES, tables_of, write_table
from gui.model.analyses import projecting
from gui.model.session import Session
from gui.shell.appearance import CHOICES, Appearance
from gui.shell.new_rows import ask_to_export_projected, ask_to_project
from gui.shell.opener import Opener
from gui.shell.sample_sheets import ask_for_labels, takes_labels
from gui.shell.workspace import TABS, Workspace
from gui.widgets.controls import as_caption
from gui.widgets.files import (
    ask_to_save,
    export_name,
    forget_recent,
    recent_files,
    write_in_background,
)
from gui.widgets.layout import reset_layout

Keys = QKeySequence.StandardKey


class MenuBar(QMenuBar):
    """`named` is for tests and scripts, which find an action by its text, as a user would."""

    def __init__(
        self,
        window: QWidget,
        session: Session,
        opener: Opener,
        appearance: Appearance,
        workspace: Workspace,
    ) -> None:
        super().__init__(window)
        self._session, self._opener = session, opener
        self._workspace = workspace
        self.named: dict[str, QAction] = {}
        self._conditions: dict[QAction, Callable[[], object]] = {}
        projects = opener.project_controller
        with_data = partial(self._add, when=lambda: session.dataset)
        with_selection = partial(self._add, when=lambda: len(session.selected))

        file = self.addMenu("&File")
        self._add(file, "Open…", opener.ask, Keys.Open)
        self.recent = file.addMenu("Open Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self._add(file, "Open Folder…", opener.ask_folder)
        self._add(file, "Record…", opener.record, "Ctrl+R")
        self._add(file, "Live Stream", workspace.show_live, "Ctrl+L")
        samples = file.addMenu("Open Sample")
        for sample in SAMPLES:
            self._add(samples, sample.title, partial(opener.open_sample, sample))
        file.addSeparator()
        with_data(file, "Save Project", projects.save, Keys.Save)
        with_data(file, "Save Project As…", projects.save_as, "Ctrl+Shift+S")
        file.addSeparator()
        self._add(
            file,
            "Add Labels from a File…",
            partial(ask_for_labels, session, window),
            when=partial(takes_labels, session),
        )
        self._add(
            file,
            "Project Another File…",
            partial(ask_to_project, session, window),
            when=lambda: session.result and session.result.places_new_rows,
        )
        self.of_tab = file.addMenu("Export from This Tab")
        file.aboutToShow.connect(self._offer_exports_of_tab)
        self._exports = file.addMenu("Export as CSV")
        for name in TABLES:
            self._add(
                self._exports,
                f"{name.capitalize()}…",
                partial(self._export, name),
                when=partial(self._has_table, name),
            )
        self._add(
            self._exports,
            "Projected Rows…",
            partial(ask_to_export_projected, session, window),
            when=lambda: projecting(session).ready,
        )
        with_data(
            file, "Export Report…", partial(self._for_paper, "ask_to_export_report"), "Ctrl+E"
        )
        file.addSeparator()
        self._add(file, "Quit", window.close, "Ctrl+Q")

        edit = self.addMenu("&Edit")
        self._undo = self._add(edit, "Undo", partial(session.step, -1), Keys.Undo)
        self._redo = self._add(edit, "Redo", partial(session.step, 1), "Ctrl+Shift+Z", "Ctrl+Y")
        edit.addSeparator()
        with_data(edit, "Copy as Command", partial(self._for_paper, "copy_command"), "Ctrl+Shift+C")
        with_data(edit, "Copy as Python", partial(self._for_paper, "copy_python"))
        with_data(edit, "Copy Methods Paragraph", partial(self._for_paper, "copy_methods"))
        self._add(edit, "Paste Table", opener.paste, Keys.Paste)
        edit.addSeparator()
        with_selection(edit, "Clear Selection", session.clear_selection, "Esc")
        with_selection(edit, "Exclude Selection and Refit", session.exclude_selected, "Del")
        self._add(
            edit,
            "Restore Excluded Rows",
            session.restore_excluded,
            when=lambda: session.recipe and len(session.recipe.excluded),
        )
        edit.addSeparator()
        self._add(
            edit,
            "Back to the Data Before Trials",
            session.leave_trials,
            when=lambda: session.document and session.document.before_trials,
        )

        view = self.addMenu("&View")
        for order, (name, tab) in enumerate(TABS.items(), 1):
            add = self._add if name == "live" else with_data
            add(view, tab.title, partial(workspace.show_tab, name), f"Alt+{order}")
        view.addSeparator()
        self._add(view, "Reset Layout", partial(reset_layout, window))
        themes = view.addMenu("Theme")
        group = QActionGroup(self)
        for choice, title in CHOICES.items():
            action = group.addAction(self._add(themes, title, partial(appearance.choose, choice)))
            action.setCheckable(True)
            action.setChecked(choice == appearance.choice)

        help_ = self.addMenu("&Help")
        self._add(help_, "Manual", self._show_manual, "F1")
        self._add(help_, "Keys and Gestures", partial(self._show_manual, "shortcuts"))
        help_.addSeparator()
        self._add(help_, "About Eigenlens", self._about)
        session.changed.connect(self._update)
        self._update()

    def _add(
        self,
        menu: QMenu,
        text: str,
        act: Callable[[], object],
        *keys: Keys | str,
        when: Callable[[], object] | None = None,
    ) -> QAction:
        """`when` says whether it is enabled."""
        action = self.named[text] = menu.addAction(text)
        action.setShortcuts([QKeySequence(each) for each in keys])
        action.triggered.connect(lambda: act())
        if when:
            self._conditions[action] = when
        return action

    def _update(self) -> None:
        session, history = self._session, self._session.history
        for action, verb, offset in ((self._undo, "Undo", -1), (self._redo, "Redo", 1)):
            possible, step = history.at(offset) is not None, history.at(max(offset, 0))
            action.setEnabled(possible)
            action.setText(as_caption(f"{verb} {step.change}") if step and possible else verb)
        for action, holds in self._conditions.items():
            action.setEnabled(bool(holds()))
        self._exports.setEnabled(session.result is not None and not session.fit.pending)

    def _has_table(self, name: str) -> bool:
        return bool(self._session.result and name in tables_of(self._session.result))

    def _offer_exports_of_tab(self) -> None:
        """Films, latents and voices have their own buttons, but are looked for here too."""
        workspace, title, actions = self._workspace, "", []
        if workspace.trajectories.isVisible():
            button = workspace.trajectories.content.space.export
            if button.isVisible() and button.isEnabled():
                title, actions = "Export Trajectories", button.menu().actions()
        elif workspace.ica.isVisible() and workspace.ica.content.listening.isVisible():
            title, actions = (
                "Export Sources",
                workspace.ica.content.listening.export.menu().actions(),
            )
        self.of_tab.clear()
        self.of_tab.setTitle(title)
        self.of_tab.addActions(actions)
        self.of_tab.menuAction().setVisible(bool(actions))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(as_caption(str(path)), partial(self._opener.open_paths, [path]))
        self.recent.addSeparator()
        self.recent.addAction("Clear This List", forget_recent).setEnabled(bool(recent_files()))

    def _export(self, name: str) -> None:
        session, result, k = self._session, self._session.result, self._session.kept

        def write(path: Path) -> None:
            assert result
            write_in_background(session, path, partial(write_table, name, result, k, path))

        ask_to_save(self.window(), export_name(session, name, "csv"), write)

    def _for_paper(self, name: str) -> None:
        """Imported only now, as it brings in the views of every tab."""
        getattr(import_module("gui.shell.report"), name)(self.window())

    def _show_manual(self, page: str = "") -> None:
        """By default at the page about the tab in sight."""
        from gui.shell.manual import Manual

        manual = self.window().findChild(Manual) or Manual(self._session, self.window())
        manual.show()
        manual.turn_to(page or self._workspace.manual_page)
        manual.activateWindow()

    def _about(self) -> None:
        text = (
            f"<h3>Eigenlens {version('eigenlens')}</h3><p>See data in a few dimensions, learn "
            "which axes can be trusted, and take mixed signals apart.</p><p>Free software under "
            "the MIT licence, built on Qt (LGPL), pyqtgraph and NumPy. The samples, voices and "
            "fonts are credited in the file CREDITS that comes with it.</p>"
        )
        QMessageBox.about(self.window(), "About Eigenlens", text)
