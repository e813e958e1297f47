"""The only classes that a project may hold, under the names that the file gives them.

A class may move or be renamed if its line here follows it. A field may be added if it has a
default. Any other change to these classes needs a new version of the format; see `archive`.
"""

from collections.abc import Mapping

Types = Mapping[str, str]
"""From a name in the file to "module:Class"; the module is imported when it is first met."""


def types_in(module: str, *names: str, **renamed: str) -> dict[str, str]:
    pairs = dict(zip(names, names, strict=True)) | renamed
    return {stored: f"{module}:{name}" for stored, name in pairs.items()}


ENGINE_TYPES: Types = {
    **types_in("engine.data.dataset", "Role", "Categories", "Column", "Truth", "Signal", "Dataset"),
    **types_in("engine.data.provenance", "SourceFile", "Provenance"),
    **types_in("engine.data.edf_file", "EdfFile", EdfChannel="Channel"),
    **types_in("engine.samples", "PlaneSample"),
    **types_in("engine.options", "Option"),
    **types_in("engine.recipe", "Scale", "Gaps", "Recipe"),
    **types_in("engine.result", "Result"),
    **types_in("engine.data.prepare", "Prepared"),
    **types_in("engine.data.centred", "Centred"),
    **types_in("engine.data.matrix", "Matrix", "Fills"),
    **types_in("engine.data.limits", "Limits"),
    **types_in("engine.data.moments", "Moments"),
    **types_in("engine.methods.method", "Components", "Sizes", "UnitGrid"),
    **types_in("engine.methods.linear.kernels", "Kernel", "KernelPlacer"),
    **types_in("engine.methods.linear.nmf_parts", NmfParts="Parts"),
    **types_in("engine.methods.layouts.som_units", MapUnits="Units"),
    **types_in("engine.stability.perturbation", "Perturbation"),
    **types_in("engine.audio.party", "Party", "Voice"),
    **types_in("engine.audio.room_simulation", "Room"),
    **types_in("engine.audio.separation", "Channels", "Separation"),
    **types_in("engine.audio.cleaning", "Cleaning"),
    **types_in("engine.audio.rooms", "RoomUnmixing"),
    **types_in("engine.audio.scores", "Score"),
    **types_in("engine.ica.unmixing", "Unmixing"),
    **types_in("engine.neural.trials", "Trials"),
    **types_in("engine.neural.building", "Binned"),
    **types_in("engine.neural.binning", "Grid"),
    **types_in("engine.neural.source", "TrialSource", "Spikes", "Samples"),
    **types_in("engine.neural.tensors", "Stack", "Stacks"),
    **types_in("engine.neural.table_columns", TrialColumns="Layout"),
    **types_in("engine.neural.spike_table", "SpikeTable"),
    **types_in("engine.neural.channel_table", "ChannelTable"),
    **types_in("engine.neural.origins", Recording="_Recording", Unrolled="_Unrolled"),
    **types_in("engine.neural.latents.fitting", "Latents"),
    **types_in("engine.neural.latents.means", "ConditionMean"),
    **types_in("engine.neural.latents.dimension", "Dimension"),
}
