// Keys to try, one a line. They are the same on every visit.

const NAMES = ["ada", "grace", "alan", "edsger", "barbara", "donald", "frances", "tony"];

function lines(line: (at: number) => string): string {
  return Array.from({ length: 2000 }, (_, at) => line(at)).join("\n");
}

export function objectIds(): string {
  const hex = (value: number) => value.toString(16);
  return lines((at) => `ObjectId("${hex(0x65ed6880 + at * 7)}9f1c44e2b7${hex(0x3a1000 + at)}")`);
}

export function serials(): string {
  return lines((at) => `${100_000 + at}`);
}

export function emails(): string {
  return lines((at) => `${NAMES[at % NAMES.length]}${at}@example.com`);
}

export function tenants(): string {
  return lines((at) => (at % 3 === 0 ? '"acme"' : `"tenant-${at % 199}"`));
}
