import { MultiSelect, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { api, type Schemas } from '../../api/client';
import { useIdempotencyHeader } from '../../api/idempotency';
import { Dialog, Reason } from '../../components/dialog';
import { to } from '../../links';
import { ParameterFields } from './parameter.fields';

export function StartDialog({ job, onClose }: { job: Schemas['JobGraph']; onClose: () => void }) {
  const [, navigate] = useLocation();
  const [parameters, setParameters] = useState(job.parameters);
  const [date, setDate] = useState('');
  const [only, setOnly] = useState<string[]>([]);
  const [tables, setTables] = useState('');
  const [search, setSearch] = useState('');
  // Text that was left in the field. It names no chosen task, and must not start the whole job.
  const [unpicked, setUnpicked] = useState('');
  const headerFor = useIdempotencyHeader();
  const [reason, setReason] = useState('');
  const start = api.useMutation('post', '/api/v1/jobs/{name}/runs', { onSuccess: ({ id }) => navigate(to.run(id)) });
  const tableNames = tables.split(/[\s,]+/).filter(Boolean);
  const request = {
    parameters,
    run_date: date || undefined,
    only: only.length > 0 ? only : undefined,
    tables: tableNames.length > 0 ? tableNames : undefined,
  };
  const submit = () =>
    start.mutate({
      params: { path: { name: job.name }, header: headerFor(request) },
      body: { ...request, reason: reason.trim() || undefined },
    });
  // Enter picks the first match, which must be the task of exactly that name if there is one.
  const keys = job.tasks.map(({ key }) => key).sort((a, b) => Number(b === search) - Number(a === search));
  return (
    <Dialog
      title={`Run ${job.name} now`}
      verb="Start run"
      action={start}
      isReady={unpicked === ''}
      onSubmit={submit}
      onClose={onClose}
    >
      <ParameterFields values={parameters} onChange={setParameters} />
      <TextInput
        type="date"
        label="Run date"
        description="Leave it empty for today."
        value={date}
        onChange={({ target }) => setDate(target.value)}
      />
      <MultiSelect
        label="Only these tasks"
        description="They stay behind their gates."
        placeholder={only.length > 0 ? undefined : 'All tasks'}
        searchable
        selectFirstOptionOnChange
        nothingFoundMessage="The job has no such task"
        data={keys}
        searchValue={search}
        onSearchChange={setSearch}
        onKeyDown={(event) => {
          if (event.key === 'Enter') event.preventDefault();
        }}
        onBlur={() => setUnpicked(search.trim())}
        onFocus={() => setUnpicked('')}
        error={
          unpicked &&
          `You typed "${unpicked}", and picked no task. Go back to the field, and pick one or leave it empty.`
        }
        value={only}
        onChange={setOnly}
      />
      <TextInput
        label="Only these tables"
        description="With commas between. A gate that runs in part makes no pass."
        placeholder="All tables"
        value={tables}
        onChange={({ target }) => setTables(target.value)}
      />
      <Reason value={reason} onChange={setReason} />
    </Dialog>
  );
}
