// SPDX-License-Identifier: LGPL-2.1-or-later
/** A map that forgets what was set longest ago, so that no input can grow it. */
export class Recent<K, V> extends Map<K, V> {
  constructor(private readonly limit: number) {
    super();
  }

  override set(key: K, value: V): this {
    this.delete(key);
    for (const oldest of this.keys()) {
      if (this.size < this.limit) break;
      this.delete(oldest);
    }
    return super.set(key, value);
  }
}
