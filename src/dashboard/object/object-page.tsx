import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JsonValue, Reply } from "../../index.js";
import { Badge } from "../components/badge.js";
import { Heading, Tabs } from "../components/heading.js";
import { Loaded } from "../components/loaded.js";
import { Empty, Notice } from "../components/notice.js";
import { Slices } from "../components/paging.js";
import { type Column, Table } from "../components/table.js";
import { membersOf, Value } from "../components/value.js";
import { quantity } from "../format.js";
import { useMay } from "../permissions.js";
import { pace, useLoad } from "../requests.js";
import {
  crumbsTo,
  type ObjectTab,
  objectLink,
  objectTabs,
  type Place,
  type Subject,
  versionLink,
  workspaceLink,
} from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { objectInput } from "./input.js";
import { ObjectHistory } from "./object-history.js";
import { ObjectBadges } from "./object-link.js";
import { Relations } from "./relations.js";

type StateObject = Reply<"getObject">;

export function ObjectPage({ subject, tab }: { subject: Subject; tab: ObjectTab }): VNode {
  const { client } = useSignedIn();
  const { place, address } = subject;
  const { name, deployment } = place;
  const [reveal, setReveal] = useState(false);
  const mayReveal = useMay()("secrets", name);
  const loading = useLoad((signal) => client.call("getObject", objectInput(subject, {}, signal)), [], {
    refresh: pace.calm,
  });
  const object = loading.value;
  const isRemoved = object !== undefined && object.removedIn !== null;
  return (
    <div class="stack object">
      <Heading
        title={address}
        crumbs={[...crumbsTo(place), { label: "Resources", href: workspaceLink(name, deployment, "resources") }]}
        badges={
          <>
            {object && <ObjectBadges {...object} />}
            {isRemoved && <Badge label={object.movedTo ? "Moved" : "Removed"} tone={object.movedTo ? "busy" : "bad"} />}
          </>
        }
        actions={
          mayReveal &&
          object &&
          (tab === "attributes" || tab === "history") && (
            <button type="button" class="button" onClick={() => setReveal(!reveal)}>
              {reveal ? "Hide" : "Reveal"} sensitive values
            </button>
          )
        }
      >
        {object && [object.id !== null && `ID ${object.id}`, object.provider].filter(Boolean).join(" · ")}
      </Heading>
      <Loaded loading={loading} what="the object">
        {(object) => {
          const version = object.removedIn ?? object.version;
          return (
            <>
              <Notices place={place} object={object} />
              <Tabs tabs={objectTabs} current={tab} link={(each) => objectLink(place, subject, each)} />
              {/* Revealed values live only in these components, so that hiding drops them without a request. */}
              {tab === "attributes" &&
                (reveal ? (
                  <RevealedAttributes subject={subject} version={version} />
                ) : (
                  <Attributes {...object} masked />
                ))}
              {tab === "history" && (
                <ObjectHistory key={`${reveal}`} subject={subject} reveal={reveal} version={version} />
              )}
              {(tab === "dependencies" || tab === "dependents") && (
                <Relations key={tab} subject={subject} direction={tab} version={object.version} />
              )}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

function Notices({ place, object }: { place: Place; object: StateObject }): VNode {
  const { address, deposed, deposedKeys, removedIn, movedTo, version, tainted } = object;
  const toVersion = (number: number): VNode => (
    <a href={versionLink(place.name, place.deployment, number)}>version {number}</a>
  );
  const isHere = removedIn === null;
  return (
    <>
      {!isHere && (
        <Notice icon="info" title={movedTo ? "It has moved" : "It is no longer in the state"}>
          <p>
            {movedTo ? (
              <>
                Since {toVersion(removedIn)} it is <a href={objectLink(place, movedTo)}>{movedTo.address}</a>
                {movedTo.deposed && `, deposed as ${movedTo.deposed}`}.
              </>
            ) : (
              <>It was removed in {toVersion(removedIn)}.</>
            )}{" "}
            This page shows it as of {toVersion(version)}.
          </p>
        </Notice>
      )}
      {isHere && deposed !== null && (
        <Notice tone="warn" icon="warning" title="It has been replaced, and not yet deleted">
          <p>
            <a href={objectLink(place, { address })}>Open its replacement</a>
          </p>
        </Notice>
      )}
      {isHere && deposed === null && tainted && (
        <Notice tone="warn" icon="warning" title="It is tainted, so the next plan replaces it" />
      )}
      {deposed === null && deposedKeys.length > 0 && (
        <Notice tone="warn" icon="warning" title={`This address has ${quantity(deposedKeys.length, "deposed object")}`}>
          <p class="row">
            {deposedKeys.map((key) => (
              <a key={key} href={objectLink(place, { address, deposed: key })}>
                {key}
              </a>
            ))}
          </p>
        </Notice>
      )}
    </>
  );
}

function RevealedAttributes({ subject, version }: { subject: Subject; version: number }): VNode {
  const { client } = useSignedIn();
  const loading = useLoad(
    (signal) => client.call("getObject", objectInput(subject, { reveal: true }, signal)),
    [version],
  );
  return (
    <Loaded loading={loading} what="the attributes">
      {(object) => <Attributes {...object} masked={false} />}
    </Loaded>
  );
}

function Attributes({ values, sensitiveValues, masked }: StateObject & { masked: boolean }): VNode {
  const hidden = masked ? membersOf(sensitiveValues) : undefined;
  const all = [...(membersOf(values) ?? [])];
  const set = all.filter(([name, value]) => value !== null || hidden?.get(name) === true);
  const columns: Column<[string, JsonValue]>[] = [
    { title: "Name", width: "28%", cell: ([name]) => <code>{name}</code> },
    {
      title: "Value",
      cell: ([name, value]) =>
        hidden?.get(name) === true ? (
          <Badge label="Sensitive" tone="plain" icon="lock" />
        ) : (
          <Value value={value} hidden={hidden?.get(name)} />
        ),
    },
  ];
  if (set.length === 0) {
    const isHidden = masked && sensitiveValues === true;
    return (
      <section class="card">
        <Empty icon={isHidden ? "lock" : "box"} title={isHidden ? "All of it is sensitive" : "No attribute is set"} />
      </section>
    );
  }
  return (
    <section class="card values">
      <Slices name="from" items={set}>
        {(rows) => <Table label="Attributes" columns={columns} rows={rows} keyOf={([name]) => name} />}
      </Slices>
      {all.length > set.length && (
        <p class="bar muted small">Not shown: {quantity(all.length - set.length, "null attribute")}.</p>
      )}
    </section>
  );
}
