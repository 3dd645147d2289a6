# pyautogui refuses to start without this file.
as_user touch .Xauthority
