/**
 * The one comment that Plinth keeps on a pull request. Its first line, which the hosts do not show, is such as
 *
 *     <!-- plinth name=plinth commit=4e1f0a9… previews=ID,ID -->
 *
 * and lists the previews that the comment has shown for that commit. That is how the job of the merge knows what people
 * were shown. Anybody can write such a line, so it counts only in a comment of the token's own account.
 */
import type { Comment, Host } from "./host.js";

export interface Shown {
  readonly commit: string;
  /** Ids of changesets, oldest first. */
  readonly previews: readonly string[];
}

const MARKER = /^<!-- plinth name=(\S+) commit=([0-9a-f]+) previews=((?:[0-9a-f-]{36},?)*) -->/;

/** The caller keeps no more than these in a comment. */
export const MOST_PREVIEWS = 40;
/** What a comment's text must leave free for the first line. */
export const MARKER_BYTES = 2_500;

export class KeptComment {
  private constructor(
    private readonly host: Host,
    private readonly number: number,
    private readonly name: string,
    /** Two jobs that start at once may each have added one. */
    private readonly found: readonly (Comment & Shown)[],
  ) {}

  /** Comments of another `name` are left alone. */
  static async read(host: Host, number: number, name: string): Promise<KeptComment> {
    const found = (await host.ownComments(number)).flatMap((comment) => {
      const [, written, commit = "", ids = ""] = MARKER.exec(comment.body) ?? [];
      const previews = ids.split(",").filter((id) => id !== "");
      return written === name ? [{ ...comment, commit, previews }] : [];
    });
    return new KeptComment(host, number, name, found);
  }

  get exists(): boolean {
    return this.found.length > 0;
  }

  /** Oldest first. */
  previewsOf(commit: string): string[] {
    return [...new Set(this.found.flatMap((each) => (each.commit === commit ? each.previews : [])))];
  }

  async write({ commit, previews }: Shown, text: string): Promise<void> {
    const body = `<!-- plinth name=${this.name} commit=${commit} previews=${previews} -->\n\n${text}`;
    const [first, ...others] = this.found;
    if (first === undefined) await this.host.addComment(this.number, body);
    else await this.host.editComment(this.number, first.id, body);
    for (const { id } of others) await this.host.deleteComment(this.number, id);
  }
}
