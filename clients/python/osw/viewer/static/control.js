// A person's mouse and keyboard, as the protocol's actions.

const BUTTONS = ["BUTTON_LEFT", "BUTTON_MIDDLE", "BUTTON_RIGHT", "BUTTON_BACK", "BUTTON_FORWARD"];
const NOT_KEYS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead", "Process", "Unidentified"];
const WHEEL_CLICK_PIXELS = 100;

// Command counts as Control, so that a Mac's shortcuts work.
const held = (event) =>
  [(event.ctrlKey || event.metaKey) && "ctrl", event.altKey && "alt", event.shiftKey && "shift"].filter(Boolean);

export function pointOf(canvas, event) {
  const box = canvas.getBoundingClientRect();
  const along = (offset, shown, size) => Math.min(size - 1, Math.max(0, Math.floor((offset * size) / shown)));
  return {
    x: along(event.clientX - box.left, box.width, canvas.width),
    y: along(event.clientY - box.top, box.height, canvas.height),
  };
}

// Calls `act` with each action while the canvas has the focus.
export function control(canvas, act, signal) {
  const down = new Set();
  const wheel = { right: 0, down: 0 };
  const move = (event) => act({ move: { position: pointOf(canvas, event) } });
  const release = (button) => down.delete(button) && act({ buttonUp: button });
  const on = (target, name, handle) =>
    target.addEventListener(name, (event) => document.activeElement === canvas && handle(event), { signal, passive: false });

  // The first click only takes control: a person who is watching an agent must not disturb it.
  on(canvas, "mousedown", (event) => {
    event.preventDefault();
    move(event);
    down.add(BUTTONS[event.button]);
    act({ buttonDown: BUTTONS[event.button], modifiers: held(event) });
  });
  on(window, "mousemove", (event) => (down.size || event.target === canvas) && move(event));
  on(window, "mouseup", (event) => release(BUTTONS[event.button]));
  on(canvas, "contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("blur", () => down.forEach(release), { signal });
  on(canvas, "wheel", (event) => {
    event.preventDefault();
    const unit = event.deltaMode ? 3 : WHEEL_CLICK_PIXELS;
    wheel.right += event.deltaX / unit;
    wheel.down += event.deltaY / unit;
    const clicks = { right: Math.trunc(wheel.right), down: Math.trunc(wheel.down) };
    wheel.right -= clicks.right;
    wheel.down -= clicks.down;
    if (clicks.right || clicks.down) act({ scroll: clicks, modifiers: held(event) });
  });
  on(canvas, "keydown", (event) => {
    if (NOT_KEYS.includes(event.key)) return;
    event.preventDefault();
    const character = [...event.key].length === 1;
    const chord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (character && !chord) act({ type: event.key });
    else act({ press: { keys: [...held(event), character ? event.key.toLowerCase() : event.key] } });
  });
}
