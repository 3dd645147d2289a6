// What the shell lacks to stand in for Ubuntu 22.04's session.
const {Clutter, GLib, Meta, Shell} = imports.gi;
const Main = imports.ui.main;
const ExtensionUtils = imports.misc.extensionUtils;
const {SystemMenu} = ExtensionUtils.getCurrentExtension().imports.systemMenu;

const DESKTOP_ICONS = 'ding@rastersoft.com';

// Tells the daemon that the desktop is ready, once the shell has nothing left to lay out or draw.
function announceReady() {
    GLib.idle_add(GLib.PRIORITY_LOW, () => {
        // These are meant for the shell and the desktop's icons, not for the applications that the dock starts.
        ['LP_NUM_THREADS', 'MALLOC_MMAP_THRESHOLD_'].forEach(name => GLib.unsetenv(name));
        GLib.unlink(`${GLib.get_user_runtime_dir()}/session-starting`);
        return GLib.SOURCE_REMOVE;
    });
}

// Without Ubuntu's input method, Ctrl+V in the overview would focus the search box and paste nothing.
function pasteIntoSearch(_stage, event) {
    const isPaste = event.has_control_modifier() && event.get_key_symbol() === Clutter.KEY_v;
    if (!isPaste || Main.actionMode !== Shell.ActionMode.OVERVIEW)
        return Clutter.EVENT_PROPAGATE;
    Main.overview.searchEntry.grab_key_focus();
    return Main.overview.searchEntry.event(event, false);
}

class Session {
    enable() {
        this._menu = Main.panel.addToStatusArea('systemMenu', new SystemMenu(), -1);

        // Ubuntu leaves this shortcut to a daemon, which would cost more memory than the dock.
        this._shortcut = global.display.grab_accelerator('<Control><Alt>t', Meta.KeyBindingFlags.IGNORE_AUTOREPEAT);
        Main.wm.allowKeybinding(
            Meta.external_binding_name_for_action(this._shortcut),
            Shell.ActionMode.NORMAL | Shell.ActionMode.OVERVIEW);
        global.display.connectObject('accelerator-activated', (_display, action) => {
            if (action !== this._shortcut)
                return;
            Main.overview.hide();
            Shell.AppSystem.get_default().lookup_app('org.gnome.Terminal.desktop').open_new_window(-1);
        }, this);

        global.stage.connectObject('key-press-event', pasteIntoSearch, this);

        // A window that was slow to open comes to the front like any other, instead of a notification about it.
        global.display.disconnectObject(Main.windowAttentionHandler);
        global.display.connectObject('window-demands-attention',
            (_display, window) => window.activate(global.display.get_current_time_roundtrip()), this);

        // The desktop's icons come last: their program is started only when the rest of the shell is up.
        global.window_manager.connectObject('map', (_manager, actor) => {
            if (actor.meta_window.window_type === Meta.WindowType.DESKTOP)
                announceReady();
        }, this);
        Main.layoutManager.connectObject('startup-complete', () => {
            if (Main.extensionManager.lookup(DESKTOP_ICONS)?.state !== ExtensionUtils.ExtensionState.ENABLED)
                announceReady();
        }, this);
    }

    disable() {
        Main.layoutManager.disconnectObject(this);
        global.stage.disconnectObject(this);
        global.window_manager.disconnectObject(this);
        global.display.disconnectObject(this);
        global.display.ungrab_accelerator(this._shortcut);
        this._menu.destroy();
    }
}

function init() {
    return new Session();
}
