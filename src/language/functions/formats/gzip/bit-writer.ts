/** Packs fields of up to 16 bits, the least significant bit first. */
export class BitWriter {
  private readonly bytes: number[] = [];
  private pending = 0;
  private pendingCount = 0;

  write(value: number, bitCount: number): void {
    this.pending |= value << this.pendingCount;
    for (this.pendingCount += bitCount; this.pendingCount >= 8; this.pendingCount -= 8) {
      this.bytes.push(this.pending & 0xff);
      this.pending >>>= 8;
    }
  }

  alignToByte(): void {
    this.write(0, -this.pendingCount & 7);
  }

  finish(): Buffer {
    this.alignToByte();
    return Buffer.from(this.bytes);
  }
}
