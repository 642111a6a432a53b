import { type Network, parseUrl, showUrl } from "../network.js";
import { RemoteDocument } from "../registry.js";
import { type Downloads, ignoreNotFound, type Offer } from "./downloads.js";
import { equivalentHosts } from "./filesystem-mirror.js";
import { type ProviderName, type ProviderOrigin, type ProviderPackage, platform } from "./package.js";

/** A client of the provider network mirror protocol. */
export class NetworkMirror implements ProviderOrigin {
  constructor(
    private readonly base: URL,
    private readonly network: Network,
    private readonly downloads: Downloads,
  ) {}

  describe(): string {
    return `the network mirror ${showUrl(this.base)}`;
  }

  async versions(name: ProviderName): Promise<readonly string[]> {
    const versions: string[][] = [];
    for (const url of this.documents(name, "index.json")) {
      versions.push((await this.read(url)).member("versions").keys());
    }
    return versions.flat();
  }

  async *packages(name: ProviderName, version: string): AsyncGenerator<ProviderPackage> {
    for (const url of this.documents(name, `${encodeURIComponent(version)}.json`)) {
      const found = await this.downloads.obtain(url.href, name.type, () => this.findOffer(url));
      if (found) yield found;
    }
  }

  private documents({ host, namespace, type }: ProviderName, file: string): URL[] {
    return equivalentHosts(host).map((each) => new URL(`./${each}/${namespace}/${type}/${file}`, this.base));
  }

  private async findOffer(url: URL): Promise<Offer | undefined> {
    const archive = (await this.read(url)).member("archives").member(platform);
    if (!archive.present) return undefined;
    const checksums = archive.member("hashes").items();
    return { url: parseUrl(archive.text("url"), url), checksums: checksums.map((checksum) => checksum.text()) };
  }

  /** A document that is not there counts as empty, and that too is remembered for working offline. */
  private async read(url: URL): Promise<RemoteDocument> {
    const ask = async (): Promise<Buffer> =>
      (await this.network.download(url).catch(ignoreNotFound)) ?? Buffer.from("{}");
    return RemoteDocument.parse(await this.network.lookUp(url.href, ask), showUrl(url));
  }
}
