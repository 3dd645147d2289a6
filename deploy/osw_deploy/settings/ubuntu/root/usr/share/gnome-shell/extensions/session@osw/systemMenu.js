// The menu at the top right, with the rows of Ubuntu 22.04's. GNOME 43 has a panel of buttons there instead.
const {GObject, Shell, St} = imports.gi;
const {main: Main, panelMenu: PanelMenu, popupMenu: PopupMenu, slider: Slider} = imports.ui;
const Volume = imports.ui.status.volume;

// Each row's label, its icon, and the page of Settings that it opens. A row without one is greyed out.
const SECTIONS = [
    [
        ['Wired', 'network-wired-symbolic', null],
        ['Balanced', 'power-profile-balanced-symbolic', 'gnome-power-panel.desktop'],
    ],
    [
        ['Settings', 'preferences-system-symbolic', 'org.gnome.Settings.desktop'],
        ['Lock', 'changes-prevent-symbolic', null],
        ['Power Off / Log Out', 'system-shutdown-symbolic', null],
    ],
];
const VOLUME_ICONS = ['muted', 'low', 'medium', 'high'].map(level => `audio-volume-${level}-symbolic`);

// The slider for the volume of the default output.
const VolumeRow = GObject.registerClass(class VolumeRow extends PopupMenu.PopupBaseMenuItem {
    _init() {
        super._init({activate: false});
        this.icon = new St.Icon({style_class: 'popup-menu-icon', icon_name: VOLUME_ICONS[0]});
        this._slider = new Slider.Slider(0);
        this._slider.accessible_name = 'Volume';
        this.add_child(this.icon);
        this.add_child(this._slider);
        this.connect('button-press-event', (_row, event) => this._slider.startDragging(event));
        this.connect('key-press-event', (_row, event) => this._slider.emit('key-press-event', event));
        this._moved = this._slider.connect('notify::value', () => this._setVolume());

        this._mixer = Volume.getMixerControl();
        this._mixer.connectObject('default-sink-changed', () => this._followOutput(), this);
        this._followOutput();
    }

    _followOutput() {
        this._output?.disconnectObject(this);
        this._output = this._mixer.get_default_sink();
        this._output?.connectObject(
            'notify::volume', () => this._showVolume(), 'notify::is-muted', () => this._showVolume(), this);
        this._showVolume();
    }

    _showVolume() {
        const audible = this._output && !this._output.is_muted;
        const level = audible ? Math.min(1, this._output.volume / this._mixer.get_vol_max_norm()) : 0;
        this._slider.block_signal_handler(this._moved);
        this._slider.value = level;
        this._slider.unblock_signal_handler(this._moved);
        this.icon.icon_name = VOLUME_ICONS[Math.ceil(3 * level)];
    }

    _setVolume() {
        if (!this._output)
            return;
        const volume = Math.round(this._slider.value * this._mixer.get_vol_max_norm());
        this._output.volume = volume;
        this._output.change_is_muted(volume === 0);
        this._output.push_volume();
    }
});

var SystemMenu = GObject.registerClass(class SystemMenu extends PanelMenu.Button {
    _init() {
        super._init(0, 'System');
        this.menu.actor.add_style_class_name('system-menu');
        const volume = new VolumeRow();
        this.menu.addMenuItem(volume);
        for (const rows of SECTIONS) {
            this.menu.addMenuItem(new PopupMenu.PopupSeparatorMenuItem());
            rows.forEach(row => this._addRow(...row));
        }

        const box = new St.BoxLayout({style_class: 'panel-status-indicators-box'});
        const icons = ['network-wired-symbolic', VOLUME_ICONS[0], 'system-shutdown-symbolic'].map(
            name => new St.Icon({style_class: 'system-status-icon', icon_name: name}));
        volume.icon.bind_property('icon-name', icons[1], 'icon-name', GObject.BindingFlags.SYNC_CREATE);
        icons.forEach(icon => box.add_child(icon));
        this.add_child(box);
    }

    _addRow(label, icon, launcher) {
        const row = this.menu.addAction(label, () => {
            Main.overview.hide();
            Shell.AppSystem.get_default().lookup_app(launcher).activate();
        }, icon);
        row.sensitive = launcher !== null;
    }
});
