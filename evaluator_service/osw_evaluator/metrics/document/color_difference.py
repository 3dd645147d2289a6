"""How different two colours look, by the CIEDE2000 formula (Sharma, Wu and Dalal, 2005)."""

from math import atan2, cos, degrees, exp, hypot, radians, sin, sqrt

Triple = tuple[float, float, float]

_TO_XYZ = ((0.412453, 0.357580, 0.180423), (0.212671, 0.715160, 0.072169), (0.019334, 0.119193, 0.950227))
_D65 = (0.95047, 1.0, 1.08883)


def ciede2000(first: Triple, second: Triple) -> float:
    """Between two sRGB colours with channels up to 255. About 2 is the least that people notice."""
    (l1, a1, b1), (l2, a2, b2) = _lab(first), _lab(second)
    stretch = 1.5 - _vividness((hypot(a1, b1) + hypot(a2, b2)) / 2) / 2
    c1, c2 = hypot(a1 * stretch, b1), hypot(a2 * stretch, b2)
    h1, h2 = degrees(atan2(b1, a1 * stretch)), degrees(atan2(b2, a2 * stretch))

    turn = (h2 - h1 + 180) % 360 - 180
    hue, chroma, off_grey = (h1 + turn / 2) % 360, (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2
    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    hue_weight = 1 + sum(size * cos(radians(times * hue + shift)) for size, times, shift in waves)

    in_lightness = (l2 - l1) / (1 + 0.015 * off_grey / sqrt(20 + off_grey))
    in_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    in_hue = 2 * sqrt(c1 * c2) * sin(radians(turn / 2)) / (1 + 0.015 * chroma * hue_weight)
    blue_rotation = -2 * _vividness(chroma) * sin(radians(60 * exp(-(((hue - 275) / 25) ** 2))))
    return sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + blue_rotation * in_chroma * in_hue)


def _vividness(chroma: float) -> float:
    return sqrt(chroma**7 / (chroma**7 + 25**7))


def _lab(rgb: Triple) -> Triple:
    linear = [((c / 255 + 0.055) / 1.055) ** 2.4 if c / 255 > 0.04045 else c / 255 / 12.92 for c in rgb]
    relative = (
        sum(weight * channel for weight, channel in zip(row, linear, strict=True)) / white
        for row, white in zip(_TO_XYZ, _D65, strict=True)
    )
    x, y, z = (t ** (1 / 3) if t > 0.008856 else 7.787 * t + 16 / 116 for t in relative)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)
