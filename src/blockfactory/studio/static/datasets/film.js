// One camera's frames. They come in strips of JPEG, so that every browser shows any codec, frame for frame.

import { address, fetched } from "../api.js";
import { html } from "../dom.js";

const KEPT_PIXELS = 24e6; // of strips, for each camera

export class Film {
  #strips = new Map(); // by number, the last used last

  /** `source` is the dataset's name and version. `signal` ends all its requests. */
  constructor(source, episode, camera, signal) {
    Object.assign(this, { source, episode, camera, signal });
    this.canvas = html("canvas", { width: camera.width, height: camera.height, role: "img", "aria-label": camera.name });
  }

  has(frame) {
    return Boolean(this.#strips.get(this.#number(frame))?.picture);
  }

  /** It also starts on the strip after. */
  async load(frame) {
    await this.#strip(this.#number(frame)).loaded;
    const next = frame + this.camera.strip - (frame % this.camera.strip);
    if (next < this.episode.frames) this.#strip(this.#number(next)).loaded.catch(() => {});
  }

  /** A frame that it does not have is left blank, so that no other one stands in for it. */
  draw(frame) {
    const [context, { width, height, strip }] = [this.canvas.getContext("2d"), this.camera];
    context.clearRect(0, 0, width, height);
    if (this.has(frame)) context.drawImage(this.#strips.get(this.#number(frame)).picture, 0, -(frame % strip) * height);
  }

  #number(frame) {
    return Math.floor(frame / this.camera.strip);
  }

  #strip(number) {
    const { name, width, height, strip: count } = this.camera;
    const strip = this.#strips.get(number) ?? {};
    strip.loaded ??= (async () => {
      const query = { ...this.source, episode: this.episode.index, camera: name, first: number * count, count };
      const response = await fetched(address("dataset/strip", query), { signal: this.signal });
      strip.picture = await createImageBitmap(await response.blob());
    })().catch((error) => {
      this.#strips.delete(number);
      throw error;
    });
    this.#strips.delete(number);
    this.#strips.set(number, strip);
    const most = Math.max(3, KEPT_PIXELS / (width * height * count));
    if (this.#strips.size > most) this.#strips.delete(this.#strips.keys().next().value);
    return strip;
  }
}
