"""The profile maker's keys."""

from textual.binding import Binding, BindingType

MAKER_KEYS: list[BindingType] = [
    Binding("f", "do('propose')", "find", tooltip="Propose position, score, lives and more", id="maker.find"),
    Binding("t", "do('test')", "test", tooltip="Try the profile with random play", id="maker.test"),
    Binding("v,ctrl+s", "save", "save", tooltip="Save the profile, and set up a run", id="maker.save"),
    Binding("escape,q", "leave", "back", tooltip="Leave the profile maker", id="maker.leave"),
    Binding("r", "do('to_start')", "restart", tooltip="Go to where episodes begin", id="maker.restart"),
    Binding("n", "do('forget')", "new watch", tooltip="Watch all of RAM again", id="maker.new"),
    Binding(
        "right_square_bracket",
        "watch(1)",
        "address",
        key_display="[]",
        tooltip="Select an address",
        id="maker.next_address",
    ),
    Binding("left_square_bracket", "watch(-1)", "address before", show=False, id="maker.address_before"),
    Binding("pagedown", "watch(16)", show=False),
    Binding("pageup", "watch(-16)", show=False),
    Binding("o", "do('power_on')", "power on", tooltip="Record a start-up from power-on", id="maker.power"),
    Binding("m", "do('mark_start')", "mark start", tooltip="Begin episodes here", id="maker.mark"),
    Binding("p", "pause", "pause", tooltip="Pause, or play on", id="maker.pause"),
    Binding("full_stop", "step", "step", tooltip="Go one frame on", id="maker.step"),
    Binding("plus", "narrow('up')", "up", tooltip="Keep the addresses that went up", id="maker.up"),
    Binding("minus", "narrow('down')", "down", tooltip="Keep those that went down", id="maker.down"),
    Binding("equals_sign", "narrow('same')", "same", tooltip="Keep those that stayed", id="maker.same"),
    Binding(
        "exclamation_mark",
        "narrow('changed')",
        "changed",
        tooltip="Keep those that changed",
        id="maker.changed",
    ),
    Binding("u", "use", "use", tooltip="Put the selected address on the selected line", id="maker.use"),
    Binding("e", "edit", "edit", tooltip="Type the selected line", id="maker.edit"),
    Binding("tab", "entry(1)", "line", tooltip="Select a line of the profile", id="maker.line"),
    Binding("shift+tab", "entry(-1)", show=False),
]
