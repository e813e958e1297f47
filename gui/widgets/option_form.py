"""A form for options that are declared as data. Rare ones fold away."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDoubleSpinBox, QSizePolicy, QSlider, QWidget

from engine.core.options import Option, Options, Value
from gui.model.session import Session
from gui.widgets.controls import Picker, apply_on_enter, button, label, set_quietly, slider
from gui.widgets.layout import STRETCH, Panel, boxed, column, row

AUTOMATIC = "Automatic"
LABEL_WIDTH = 86


class OptionForm(QWidget):
    def __init__(
        self,
        options: Sequence[Option],
        on_change: Callable[[str, Value], None],
        in_sight: int = 2,
        across: bool = False,
        above: int = 0,
    ) -> None:
        super().__init__()
        self._options, self._on_change = options, on_change
        self.sliders: dict[str, QSlider] = {}
        self._boxes: dict[str, QDoubleSpinBox] = {}
        self.controls = {option.name: self._control(option) for option in options}
        lines = []
        for option in options:
            caption = label(option.title, "muted")
            caption.setFixedWidth(LABEL_WIDTH)
            self.controls[option.name].setToolTip(option.meaning[:1].upper() + option.meaning[1:])
            line = (column if across else row)(caption, self.controls[option.name])
            lines.append(column(line, self.sliders[option.name]) if option.slider else line)
        if across:  # one line, with each title above its control; the first `above` get their own
            lines, in_sight = [*lines[:above], row(*lines[above:], spacing=8)], len(options)
        self._folded = boxed(column(*lines[in_sight:]))
        self.more = button("More options", self._unfold, "link")
        self.setLayout(column(*lines[:in_sight], self._folded, row(self.more, STRETCH)))
        self._folded.hide()
        self.more.setVisible(len(options) > in_sight)

    def show_values(self, given: Options) -> None:
        for option in self._options:
            control, value = self.controls[option.name], given.get(option.name, option.default)
            with QSignalBlocker(control):
                if isinstance(control, Picker):
                    control.setCurrentIndex(list(_choices(option)).index(value))
                else:
                    control.setValue(value if isinstance(value, int | float) else control.minimum())
        for name, handle in self.sliders.items():
            set_quietly(handle, round(self._boxes[name].value() / self._boxes[name].singleStep()))

    def _control(self, option: Option) -> Picker | QDoubleSpinBox:
        change = partial(self._on_change, option.name)
        if option.choices is not None:
            choices = _choices(option)
            picker = Picker(option.title, 6, lambda index: change(list(choices)[index]))
            picker.set_items(list(choices.values()))
            return picker
        step = 10.0**-option.decimals
        box = self._boxes[option.name] = _NumberBox(decimals=option.decimals, singleStep=step)
        box.setRange(option.least - step * (option.default is None), option.most)
        box.setAccessibleName(option.title)
        box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        apply_on_enter(box)
        box.setSpecialValueText(AUTOMATIC if option.default is None else "")
        kind = float if option.decimals else round
        box.valueChanged.connect(
            lambda value: change(kind(value) if value >= option.least else None)
        )
        if option.slider:
            least, most = round(box.minimum() / step), round(box.maximum() / step)
            self.sliders[option.name] = slider(
                option.title, lambda steps: box.setValue(steps * step), minimum=least, maximum=most
            )
        return box

    def _unfold(self) -> None:
        self._folded.setVisible(self._folded.isHidden())
        self.more.setText("More options" if self._folded.isHidden() else "Fewer options")


class FormHolder(Panel):
    """Holds one `form` at a time, in `form_layout`, which a subclass gives a place."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.form: OptionForm | None = None
        self.form_layout = column()
        self._shape: Sequence[object] = ()

    def hold(
        self, shape: Sequence[object], build: Callable[[], OptionForm], given: Options
    ) -> None:
        """While `shape` stays, so do the controls, and the keyboard's focus. Empty means none."""
        if shape != self._shape:
            if self.form:
                self.form.hide()
                self.form.deleteLater()
            self._shape, self.form = shape, build() if shape else None
            if self.form:
                self.form_layout.addWidget(self.form)
        if self.form:
            self.form.show_values(given)


class _NumberBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        """Without trailing zeros."""
        text = super().textFromValue(value)
        return text.rstrip("0").rstrip(self.locale().decimalPoint()) if self.decimals() else text

    def stepBy(self, steps: int) -> None:
        """A step up from the automatic value leads to zero, not to a far negative limit."""
        if self.specialValueText() and self.value() == self.minimum() < 0 < steps:
            self.setValue(0)
        else:
            super().stepBy(steps)

    def fixup(self, text: str) -> str:
        """Emptying the box brings back its automatic value."""
        return text or self.specialValueText()


def _choices(option: Option) -> dict[Value, str]:
    automatic: dict[Value, str] = {None: AUTOMATIC} if option.default is None else {}
    return automatic | dict((option.choices or {}).items())
