"""The subcommands. Each is the module of its name here, with `add_flags` and `run`."""

COMMANDS = {
    "reduce": "fit a table's principal components, and print or export them",
    "stability": "perturb a table, and say which of its principal axes can be trusted",
    "separate": "part a recording from several microphones into its sources",
    "trajectories": "follow the latent state of many units or channels through their trials",
    "export": "print or write every result that a saved project holds",
}
