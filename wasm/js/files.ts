// Reads users' files.

import { KeywiseError } from "./error.js";

/** Puts the file's name on whatever goes wrong with it. */
export function naming<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof KeywiseError) {
      error.message = `${path}: ${error.message}`;
      throw error;
    }
    throw new KeywiseError({ code: "file", message: `${path}: ${(error as Error).message}` });
  }
}
