for name in google-chrome-stable chromium chromium-browser; do
    ln -sfn google-chrome "/usr/local/bin/$name"
done
if [[ -d /usr/lib/chromium ]]; then
    # Processes take their name from the program's file, and tasks run `pkill chrome`.
    dpkg-divert --quiet --local --rename --divert /usr/lib/chromium/chrome /usr/lib/chromium/chromium
    dpkg-divert --quiet --local --rename --divert /usr/bin/chromium.distrib /usr/bin/chromium
    ln -sfn /usr/local/bin/google-chrome /usr/bin/chromium
    ln -sfn /usr/local/bin/google-chrome /usr/bin/google-chrome
    python3 retitle.py /usr/lib/chromium/locales/en-US.pak
fi
