import { MultiSelect, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { api, named, type Schemas } from '../../api/client';
import { Dialog, Reason } from '../../components/dialog';
import { to } from '../../links';

export function StartDialog({ job, onClose }: { job: Schemas['JobGraph']; onClose: () => void }) {
  const [, navigate] = useLocation();
  const [parameters, setParameters] = useState(job.parameters);
  const [only, setOnly] = useState<string[]>([]);
  const [reason, setReason] = useState('');
  const start = api.useMutation('post', '/api/v1/jobs/{name}/runs', { onSuccess: ({ id }) => navigate(to.run(id)) });
  const body = { parameters, only: only.length > 0 ? only : undefined, reason: reason.trim() || undefined };
  return (
    <Dialog
      title={`Run ${job.name} now`}
      verb="Start run"
      action={start}
      onSubmit={() => start.mutate({ ...named(job.name), body })}
      onClose={onClose}
    >
      {Object.entries(parameters).map(([name, value]) => (
        <TextInput
          key={name}
          label={name}
          description="A parameter of the job"
          value={value}
          onChange={({ target }) => setParameters({ ...parameters, [name]: target.value })}
        />
      ))}
      <MultiSelect
        label="Only these tasks"
        description="They stay behind their gates."
        placeholder={only.length > 0 ? undefined : 'All tasks'}
        searchable
        data={job.tasks.map(({ key }) => key)}
        value={only}
        onChange={setOnly}
      />
      <Reason value={reason} onChange={setReason} />
    </Dialog>
  );
}
