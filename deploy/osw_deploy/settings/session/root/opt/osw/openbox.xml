<?xml version="1.0" encoding="UTF-8"?>
<!-- One workspace, and the shortcuts that agents know from Ubuntu. -->
<openbox_config xmlns="http://openbox.org/3.4/rc">
  <theme>
    <name>osw</name>
    <titleLayout>LIMC</titleLayout>
    <animateIconify>no</animateIconify>
    <font place="ActiveWindow"><name>Ubuntu</name><size>11</size><weight>bold</weight></font>
    <font place="InactiveWindow"><name>Ubuntu</name><size>11</size><weight>bold</weight></font>
    <font place="MenuItem"><name>Ubuntu</name><size>11</size></font>
  </theme>
  <desktops><number>1</number><names><name>Windows</name></names></desktops>
  <menu><manageDesktops>no</manageDesktops></menu>
  <!-- Room for the dock and the top bar, so that a window has the same place whether it starts before them or after. -->
  <margins><left>70</left><top>27</top></margins>
  <placement><policy>Smart</policy><center>yes</center></placement>
  <resize><popupShow>Never</popupShow></resize>
  <keyboard>
    <keybind key="C-A-t"><action name="Execute"><command>gnome-terminal</command></action></keybind>
    <keybind key="A-F4"><action name="Close"/></keybind>
    <keybind key="A-Tab"><action name="NextWindow"/></keybind>
    <keybind key="A-S-Tab"><action name="PreviousWindow"/></keybind>
    <keybind key="W-s"><action name="ShowMenu"><menu>client-list-combined-menu</menu></action></keybind>
    <keybind key="W-d"><action name="ToggleShowDesktop"/></keybind>
    <keybind key="W-h"><action name="Iconify"/></keybind>
    <keybind key="W-Up"><action name="Maximize"/></keybind>
    <keybind key="W-Down"><action name="Unmaximize"/></keybind>
  </keyboard>
  <mouse>
    <doubleClickTime>400</doubleClickTime>
    <screenEdgeWarpTime>0</screenEdgeWarpTime>
    <context name="Client Titlebar Top Left Right Bottom TLCorner TRCorner BLCorner BRCorner">
      <mousebind button="Left" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Middle" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Right" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
    </context>
    <context name="Titlebar">
      <mousebind button="Left" action="Drag"><action name="Move"/></mousebind>
      <mousebind button="Left" action="DoubleClick"><action name="ToggleMaximize"/></mousebind>
    </context>
    <context name="Top Left Right Bottom TLCorner TRCorner BLCorner BRCorner">
      <mousebind button="Left" action="Drag"><action name="Resize"/></mousebind>
    </context>
    <context name="Iconify"><mousebind button="Left" action="Click"><action name="Iconify"/></mousebind></context>
    <context name="Maximize"><mousebind button="Left" action="Click"><action name="ToggleMaximize"/></mousebind></context>
    <context name="Close"><mousebind button="Left" action="Click"><action name="Close"/></mousebind></context>
  </mouse>
  <applications>
    <application type="normal" class="libreoffice-*"><maximized>yes</maximized></application>
    <application type="normal" role="browser"><maximized>yes</maximized></application>
    <application type="normal" role="3pane"><maximized>yes</maximized></application>
    <!-- Where GNOME puts these windows, counted from the corner of the work area. -->
    <application type="normal" role="gnome-terminal-window-*">
      <position><x>190</x><y>29</y></position>
    </application>
    <application class="vlc" title="* Preferences"><position force="yes"><x>476</x><y>160</y></position></application>
    <application role="file-jpeg"><position force="yes"><x>347</x><y>90</y></position></application>
    <application role="file-png"><position force="yes"><x>343</x><y>87</y></position></application>
    <!-- GNOME centres a modal dialog on its window, frame and all. GTK alone puts it a title bar lower. -->
    <application type="dialog" name="soffice">
      <position force="yes"><x>center</x><y>center</y></position>
    </application>
  </applications>
</openbox_config>
