"""Code for the desktop's own `python`, which has pyautogui and not osw. This folder is on its path."""
