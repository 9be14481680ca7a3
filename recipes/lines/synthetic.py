"""Paint made-up lines on made-up grounds, among things that are not lines."""

import cv2
import numpy as np

from .curves import draw_bands, draw_layout, log_uniform, rasterize
from .scenes import Family, Scene

SIZE = 208
_GRAINS = (0.4, 0.7, 1.1, 1.8, 3, 5, 9, 16, 30)


def _blur(plane, sigma):
    return cv2.GaussianBlur(plane, (0, 0), sigma) if sigma > 0.25 else plane


def _tinted(plane, colour):
    return cv2.merge([plane * float(value) for value in colour])


def _enlarged(array, zoom):
    side = round(SIZE / zoom)
    return cv2.resize(array[:side, :side], (SIZE, SIZE))


class Painter:
    """Makes scenes. `photos` are files of everyday photos, which serve as grounds."""

    def __init__(self, photos, rng):
        self.rng = rng
        self.photos = [cv2.imread(str(path)) for path in photos]
        noise = [_blur(rng.standard_normal((768, 768), np.float32), grain) for grain in _GRAINS]
        self.noises = [plane / plane.std() for plane in noise]

    def paint(self):
        rng = self.rng
        if rng.random() < 0.06:
            return self._diagram()
        aerial = rng.random() < 0.12
        image, trust = self._ground(busy=aerial)
        for clutter, chance in (
            (self._gravel, 0.3),
            (self._blobs, 0.45),
            (self._litter, 0.25),
            (self._boxes, 0.7 if aerial else 0.08),
        ):
            if rng.random() < chance:
                image = clutter(image, self._colour())
        blur = log_uniform(rng, 0.3, 1.2) if rng.random() < 0.85 else rng.uniform(1.2, 3)
        noise = log_uniform(rng, 0.002, 0.06) * (rng.random() < 0.93)
        ground, truths = _blur(image, blur), []
        if aerial:
            image, truth = self._bands(image)
            truths.append(truth)
        for _ in range(rng.choice(3, p=(0.7, 0.3, 0) if aerial else (0.08, 0.57, 0.35))):
            image, truth = self._lines(image, ground, blur, noise, crowded=bool(truths))
            truths.append(truth)
        for cover, chance in (self._occluders, 0.2), (self._border, 0.2):
            if rng.random() < chance:
                image, hidden = cover(image)
                truths = [truth * (1 - hidden) for truth in truths]
        image = self._photograph(image, blur, noise)
        if not aerial and rng.random() < 0.14:  # more pixels than the optics resolve
            zoom = rng.uniform(1.3, 2.4)
            image = _enlarged(image, zoom)
            truths = [np.stack([_enlarged(plane, zoom) for plane in truth]) for truth in truths]
            # The edges, and the centre line's width, stay as they are in every other scene.
            truths = [
                np.clip((t - [[[0.5]], [[1]]]) * zoom + [[[0.5]], [[1]]], 0, 1) for t in truths
            ]
        families = [Family.of(*truth) for truth in truths]
        return Scene(image, [family for family in families if len(family.points) > 20], trust)

    def _diagram(self):
        """Even lines and blobs on a plain ground, at any contrast and blur."""
        rng = self.rng
        colour = self._colour() * log_uniform(rng, 0.1, 1)
        blur, radius = log_uniform(rng, 0.15, 4), log_uniform(rng, 0.5, 16)
        draw = draw_bands if rng.random() < 0.6 else lambda *args: draw_layout(*args)[0]
        cover, _, _, mask, centre = rasterize(draw(rng, SIZE, radius), SIZE, blur, 0.0, 0.0)
        if rng.random() < 0.3:
            discs = np.minimum(self._spots(rng.uniform(2 * radius + 2, 60), 2) * 2.4, 1)
            cover, mask, centre = np.maximum(cover, discs), mask * (1 - discs), centre * (1 - discs)
        image = _tinted(cover, colour) + np.float32(rng.random())
        noise = np.abs(colour).mean() * log_uniform(rng, 0.005, 0.2) * (rng.random() < 0.65)
        family = Family.of(mask, centre)
        return Scene(self._photograph(image, blur, noise), [family] * (len(family.points) > 20))

    def _noise(self, finest=0, coarsest=8):
        top, left = self.rng.integers(768 - SIZE, size=2)
        plane = self.noises[self.rng.integers(finest, coarsest + 1)]
        return plane[top : top + SIZE, left : left + SIZE]

    def _colour(self):
        """A direction in colour space, most often near to lighter or darker."""
        colour = self.rng.choice([-1, 1]) + self.rng.normal(0, self.rng.choice([0.05, 0.4, 1.2]), 3)
        return (colour / np.sqrt(np.mean(colour**2))).astype(np.float32)

    def _photo(self):
        photo = self.photos[self.rng.integers(len(self.photos))]
        side = int(min(log_uniform(self.rng, 50, 330), *photo.shape[:2]))
        top, left = (self.rng.integers(extent - side + 1) for extent in photo.shape[:2])
        return cv2.resize(photo[top : top + side, left : left + side], (SIZE, SIZE))

    def _ground(self, busy):
        rng, trust = self.rng, 1.0
        image = np.zeros((SIZE, SIZE, 3), np.float32)
        if busy or rng.random() < 0.5:
            photo = self._photo()
            if (
                not busy and rng.random() < 0.55
            ):  # keeps the edges, and removes the photo's own lines
                shape = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
                photo = cv2.morphologyEx(photo, cv2.MORPH_OPEN, shape)
                photo, trust = cv2.morphologyEx(photo, cv2.MORPH_CLOSE, shape), 0.8
            else:
                trust = 0.35
            image = (photo.astype(np.float32) - cv2.mean(photo)[:3]).astype(np.float32)
            image *= log_uniform(rng, 0.5 if busy else 0.15, 1) / 255
        for _ in range(rng.integers(4)):
            texture = self._noise()
            if rng.random() < 0.2:
                texture = np.tanh(texture * 4 - rng.uniform(0, 6))
            elif rng.random() < 0.15:  # a grain, as of wood or brushed metal
                texture = 1.5 * cv2.blur(self._noise(0, 2), (1, int(rng.integers(3, 10))))
            image += _tinted(texture, self._colour() * log_uniform(rng, 0.004, 0.07))
        return image + (rng.uniform(0.1, 0.8) + rng.normal(0, 0.1, 3)).astype(np.float32), trust

    def _gravel(self, image, colour):
        rng = self.rng
        for sign in (1, -1)[: rng.integers(1, 3)]:
            grains = np.clip((self._noise(1, 4) - rng.uniform(0.9, 2.4)) * rng.uniform(1, 5), 0, 1)
            image = image + _tinted(grains, colour * sign * log_uniform(rng, 0.04, 0.4))
        return image

    def _spots(self, radius, count):
        plane = np.zeros((SIZE, SIZE), np.uint8)
        for x, y, size, oval, angle, level in self.rng.random((count, 6)):
            axes = radius * (0.5 + size) * np.array([1, 0.45 + 0.55 * oval])
            box = (x * SIZE, y * SIZE), tuple(2 * axes), angle * 180
            cv2.ellipse(plane, box, 110 + 145 * level, -1, cv2.LINE_AA)
        return plane.astype(np.float32) / 255

    def _blobs(self, image, colour, contrast=None):
        rng = self.rng
        radius = log_uniform(rng, 1.5, 30)
        spots = self._spots(radius, int(log_uniform(rng, 1, min(150, 4000 / radius**2))))
        spots = _blur(spots, min(radius * rng.uniform(0, 0.3), 4))
        spots *= 1 + self._noise(1, 4) * rng.uniform(0, 0.25)
        return image + _tinted(spots, colour * (contrast or log_uniform(rng, 0.04, 0.4)))

    def _litter(self, image, colour):
        """Dashes and small rings, too short to be lines: grit, vesicles, the rims of stones."""
        rng, plane = self.rng, np.zeros((SIZE, SIZE), np.uint8)
        size, ring = rng.uniform(2, 5), rng.random() < 0.4
        for x, y, scale, angle, level in rng.random((int(log_uniform(rng, 10, 350)), 5)):
            axes = int(size * (0.6 + 0.7 * scale)), int(size * 0.8 * ring)
            centre = int(x * SIZE), int(y * SIZE)
            cv2.ellipse(plane, centre, axes, angle * 180, 0, 360, 70 + 185 * level, 1, cv2.LINE_AA)
        return image + _tinted(plane.astype(np.float32), colour * log_uniform(rng, 0.04, 0.4) / 255)

    def _bands(self, image):
        """Like roads and rivers from above: told from a busy ground by being even and long."""
        rng = self.rng
        radius = log_uniform(rng, 2, 15)
        segments = draw_bands(rng, SIZE, radius)
        cover, _, axis, mask, centre = rasterize(segments, SIZE, 0.5, 0.0, 0.0)
        colour, spread = self._colour(), float(image[::3, ::3].std((0, 1)).mean())
        shade = rng.uniform(0.2, 1.8) + self._noise(5, 8) * rng.uniform(0, 0.3)
        shade += self._noise(0, 2) * rng.uniform(0, 0.15)
        if rng.random() < 0.5:  # kerbs or lanes
            shade += (np.abs(axis - rng.choice([0, 1, rng.random()])) < 1 / radius) * rng.normal(
                0, 0.6
            )
        if rng.random() < 0.5:  # cars
            shade += self._spots(radius / 4 + 0.5, int(rng.integers(10, 90))) * rng.normal(0, 2)
        paint = _tinted(shade, colour * spread) + np.float32(cv2.mean(image)[:3])
        if rng.random() < 0.5:  # trees
            cover = cover * np.clip((rng.uniform(1, 2) - self._noise(4, 5)) * 4, 0, 1)
        return image + (paint - image) * cover[..., None], np.stack([mask, centre])

    def _boxes(self, image, colour):
        """Like roofs from above."""
        rng, image = self.rng, image.copy()
        side, angle, contrast = rng.uniform(10, 45), rng.uniform(0, 90), rng.uniform(0.05, 0.25)
        mean, shadow = np.array(cv2.mean(image)[:3]), rng.integers(-3, 4, 2, np.int32)
        for _ in range(int(log_uniform(rng, 6000 / side**2, 40000 / side**2))):
            box = tuple(rng.uniform(0, SIZE, 2)), tuple(side * rng.uniform(0.6, 1.4, 2)), angle
            shade = mean + contrast * (colour * rng.normal() + rng.normal(0, 0.2, 3))
            corners = cv2.boxPoints(box).astype(np.int32)
            cv2.fillConvexPoly(image, corners + shadow, (mean - 1.5 * contrast).tolist())
            cv2.fillConvexPoly(image, corners, shade.tolist())
        return image

    def _lines(self, image, ground, blur, noise, crowded):
        rng = self.rng
        radius = log_uniform(rng, 0.5, 4.5) if rng.random() < 0.7 else log_uniform(rng, 3, 16)
        segments, enclosing = draw_layout(rng, SIZE, radius)
        if crowded:
            segments = segments[: max(len(segments) // 2, 60)]
        radius = float(np.median(segments[:, 4])) if len(segments) else radius
        softness, fading = (
            rng.choice([0, rng.uniform(0, 0.8)]),
            rng.choice([0, rng.uniform(0, 0.7)]),
        )
        cover, strength, axis, mask, centre = rasterize(segments, SIZE, blur, softness, fading)

        colour = self._colour()
        contrast = self._contrast(ground, colour, radius, blur, noise)
        if enclosing and rng.random() < 0.6:
            _, cells = cv2.connectedComponents((centre < 0.5).astype(np.uint8), connectivity=4)
            shades = rng.normal(0, rng.uniform(0, 0.25), cells.max() + 1).astype(np.float32)
            image = image + _tinted(shades[cells] * (cells > 0), colour * contrast)
        if rng.random() < (0.6 if enclosing else 0.3):  # look-alikes: cell bodies, stains, pits
            image = self._blobs(image, colour, contrast * rng.uniform(0.5, 1.3))

        if rng.random() < 0.7:
            strength = strength * np.exp(self._noise(5, 7) * rng.uniform(0, 0.4))
        if rng.random() < 0.4:  # beads and gaps
            strength = strength * np.maximum(1 + self._noise(1, 4) * rng.uniform(0.1, 0.65), 0)
        if radius > 1.8 and rng.random() < 0.25:  # a reflex along the middle, or two walls
            core = np.clip((axis - rng.uniform(0.25, 0.7)) * 3, 0, 1)
            strength = strength * (1 - core * rng.uniform(0.2, 0.85))
        if rng.random() < 0.13:  # a shadow or a halo
            shift = rng.normal(0, 0.5 + 0.6 * radius, 2).astype(int) * rng.integers(2)
            halo = _blur(np.roll(strength, shift, (0, 1)), min(1 + radius / 2, 5)) * (1 - cover)
            image = image + _tinted(halo, colour * contrast * rng.uniform(-1, 0.4))
        if rng.random() < (0.65 if radius > 4 else 0.35):  # opaque, so that it hides the texture
            smooth = cv2.resize(cv2.resize(image, (3, 3), interpolation=3), (SIZE, SIZE))
            image = image + (smooth - image) * cover[..., None]
            contrast *= rng.uniform(0.4, 1) if radius > 4 else 1
        return image + _tinted(strength, colour * contrast), np.stack([mask, centre])

    def _contrast(self, ground, colour, radius, blur, noise):
        """Enough to be seen among the clutter of the lines' own size, and often barely so."""
        along, scale = ground @ (colour / 3), min(max(radius, blur, 0.7), 5)
        clutter = (_blur(along, 0.7 * scale) - _blur(along, 2.5 * scale)).std()
        floor = float(np.hypot(clutter, noise / (1.5 * scale))) + 0.003
        kept = min(1, 0.8 * radius / max(blur, 0.5))
        return min(floor / kept * log_uniform(self.rng, 2.4, 16), 1.0)

    def _occluders(self, image):
        """Small ones leave the truth whole, so that the network bridges gaps."""
        radius = log_uniform(self.rng, 2, 25)
        spots = self._spots(radius, int(log_uniform(self.rng, 1, 2 + 150 / radius)))
        hidden = np.minimum(spots * 2.4, 1)
        paint = _tinted(spots * 0.2 + self._noise(1, 4) * 0.03, self._colour()) + image.mean()
        return image + (paint - image) * hidden[..., None], hidden * (radius > 6)

    def _border(self, image):
        """The edge of a field of view, a dish or a sheet."""
        rng = self.rng
        angle, radius = rng.uniform(0, 7), rng.choice([rng.uniform(90, 500), 20000])
        x, y = SIZE / 2 + (radius - rng.uniform(0, 80)) * np.array([np.cos(angle), np.sin(angle)])
        rows, columns = np.ogrid[:SIZE, :SIZE]
        beyond = (np.hypot(rows - y, columns - x) - radius).astype(np.float32)
        hidden = np.clip(beyond / log_uniform(rng, 1, 8) + 0.5, 0, 1)
        level = np.float32(rng.choice([image.min() - 0.2, 0, 0, 1, rng.random()]))
        return image + (level - image) * hidden[..., None], hidden

    def _photograph(self, image, blur, noise):
        rng = self.rng
        image = _blur(image.astype(np.float32), blur)
        low, high = np.percentile(image[::4, ::4], (0.3, 99.7)).tolist()
        gain = 1 / max(high - low, 1)
        offset = np.clip(0, -low * gain, max(1 - high * gain, -low * gain))
        image = image * gain + float(-low * gain if rng.random() < 0.15 else offset)
        if rng.random() < 0.4:
            image *= np.exp(self._noise(8, 8) * rng.uniform(0, 0.2) - 0.1)[..., None]
        grain = int(rng.choice([0, 0, 1]))
        if rng.random() < 0.5:
            speckle = cv2.merge([self._noise(grain, grain)] * 3)
        else:
            speckle = cv2.merge([self._noise(grain, grain) for _ in range(3)])
        if rng.random() < 0.3:  # shot noise
            speckle *= np.sqrt(np.maximum(image, 0) * 2 + 0.05)
        image = np.clip((image + speckle * (noise * gain)) * 255 + 0.5, 0, 255).astype(np.uint8)
        if rng.random() < 0.35:
            quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))
            image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
        return image
