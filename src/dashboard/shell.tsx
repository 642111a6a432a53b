import type { VNode } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ChangesetList } from "./changeset/changeset-list.js";
import { ChangesetPage } from "./changeset/changeset-page.js";
import { Dialog } from "./components/dialog.js";
import { Heading } from "./components/heading.js";
import { Icon, Logo } from "./components/icon.js";
import { Empty, ErrorNotice } from "./components/notice.js";
import { Principal } from "./components/principal.js";
import { Facts } from "./components/table.js";
import { Words } from "./components/words.js";
import { formatTime } from "./format.js";
import { ObjectPage } from "./object/object-page.js";
import { AwaitingPage } from "./pages/awaiting.js";
import { ResourcesPage } from "./pages/resources.js";
import { RunsPage } from "./pages/runs.js";
import { WorkspacesPage } from "./pages/workspaces.js";
import { useMayDecide } from "./permissions.js";
import { toError } from "./requests.js";
import { type Route, useRoute } from "./router.js";
import { AwaitingCount } from "./run/awaiting.js";
import { RunPage } from "./run/run-page.js";
import { SettingsPage, useSettingsTabs } from "./settings/settings-page.js";
import { Shortcuts } from "./shortcuts.js";
import { useSignedIn } from "./sign-in-context.js";
import { ThemeSwitch } from "./theme.js";
import { VersionPage } from "./workspace/version-page.js";
import { WorkspacePage } from "./workspace/workspace-page.js";

const sections = [
  { label: "Workspaces", href: "#/workspaces", pages: ["workspaces", "workspace", "version", "object"] },
  { label: "Runs", href: "#/runs", pages: ["runs", "run", "changesets", "changeset"] },
  { label: "Resources", href: "#/resources", pages: ["resources"] },
  { label: "For me", href: "#/waiting", pages: ["waiting"] },
  { label: "Settings", href: "#/settings", pages: ["settings"] },
];

export function Shell({ onSignOut }: { onSignOut: () => unknown }): VNode {
  const route = useRoute();
  const hidden = [useSettingsTabs().length === 0 && "#/settings", !useMayDecide() && "#/waiting"];
  const main = useRef<HTMLElement>(null);
  // A change of tab stays on the page, and keeps the focus.
  const page = JSON.stringify({ ...route, tab: undefined });
  const shown = useRef(page);
  useLayoutEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  return (
    <>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <div>
          <a class="brand" href="#/workspaces">
            <Logo />
            Plinth
          </a>
          <nav aria-label="Main">
            {sections
              .filter(({ href }) => !hidden.includes(href))
              .map(({ label, href, pages }) => (
                <a
                  key={href}
                  class="button quiet"
                  href={href}
                  aria-current={pages.includes(route.page) ? "page" : undefined}
                >
                  {label}
                  {pages.includes("waiting") && <AwaitingCount page={page} />}
                </a>
              ))}
          </nav>
          <div class="row push">
            <Shortcuts />
            <ThemeSwitch />
            <Account onSignOut={onSignOut} />
          </div>
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Page key={page} route={route} />
      </main>
    </>
  );
}

function Page({ route }: { route: Route }): VNode {
  const [fault] = useErrorBoundary();
  if (fault) return <ErrorNotice title="This page could not be shown" error={toError(fault)} />;
  switch (route.page) {
    case "workspaces":
      return <WorkspacesPage />;
    case "runs":
      return <RunsPage />;
    case "changesets":
      return <ChangesetList />;
    case "changeset":
      return <ChangesetPage id={route.id} />;
    case "resources":
      return <ResourcesPage />;
    case "waiting":
      return <AwaitingPage />;
    case "settings":
      return <SettingsPage tab={route.tab} id={route.id} />;
    case "run":
      return <RunPage id={route.id} tab={route.tab} />;
    case "workspace":
      return <WorkspacePage place={route.place} tab={route.tab} />;
    case "object":
      return <ObjectPage subject={route.subject} tab={route.tab} />;
    case "version":
      return <VersionPage place={route.place} version={route.version} />;
    case "unknown":
      return (
        <>
          <Heading title="Not found" />
          <div class="card">
            <Empty icon="search" title="There is no such page">
              <a href="#/workspaces">Go to the workspaces</a>
            </Empty>
          </div>
        </>
      );
  }
}

function Account({ onSignOut }: { onSignOut: () => unknown }): VNode {
  const { principal, teams, grants, session, expiresAt } = useSignedIn().token;
  const { name } = principal;
  const [open, setOpen] = useState(false);
  const scopes = grants.map(({ actions, workspaces }) => (
    <li key={`${actions} ${workspaces}`}>
      {actions.join(", ")} in {workspaces.includes("*") ? "all workspaces" : <Words words={workspaces} />}
    </li>
  ));
  const signOut = { label: "Sign out", perform: async () => onSignOut() };
  return (
    <>
      <button type="button" class="button quiet" aria-label={`Signed in as ${name}`} onClick={() => setOpen(true)}>
        <Icon name="key" />
        <span class="token-name">{name}</span>
      </button>
      {open && (
        <Dialog title={session ? "Your session" : "Your token"} confirm={signOut} onClose={() => setOpen(false)}>
          <Facts
            facts={[
              ["Name", <Principal key="name" {...principal} />],
              ["Teams", principal.kind === "person" && <Words words={teams} />],
              ["Scopes", grants.length > 0 ? <ul>{scopes}</ul> : "None"],
              ["Expires", expiresAt ? formatTime(expiresAt) : "Never"],
            ]}
          />
        </Dialog>
      )}
    </>
  );
}
