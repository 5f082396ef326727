/** The glue that wasm-bindgen writes for `wasm/src/lib.rs`. The bundler resolves the name. */
declare module "keywise:native" {
  export class Handle {
    call(operation: string, tokens: string): string | Handle;
    withStats(stats: Handle): Handle | undefined;
    feed(chunk: Uint8Array): boolean;
    free(): void;
  }
  export function initSync(options: { module: Uint8Array }): void;
}

/** The compiled core, gzipped. */
declare module "keywise:wasm" {
  const gzipped: Uint8Array;
  export default gzipped;
}
